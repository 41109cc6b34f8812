#include "allocations.h"

#include <stddef.h>

static _Thread_local unsigned long count;

unsigned long allocations(void)
{
    return count;
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc and the sanitizer chose these names
#ifdef __SANITIZE_ADDRESS__

/* The sanitizer owns malloc(), and calls this for each block. */
void __sanitizer_malloc_hook(const volatile void *block, size_t size);

void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
    (void)block;
    (void)size;
    count++;
}

#else

#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t items, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size)
{
    count++;
    return __libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
    count++;
    return __libc_calloc(items, size);
}

void *realloc(void *block, size_t size)
{
    count++;
    return __libc_realloc(block, size);
}

#endif
// NOLINTEND(bugprone-reserved-identifier)
