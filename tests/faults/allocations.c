/* Stands in for the allocator in the whole process. */
#include "inject.h"

#include <errno.h>
#include <stddef.h>

static long blocks;

long blocks_in_use(void)
{
    return blocks;
}

static bool fails(void)
{
    if (!inject_fails(ALLOCATION))
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc and the sanitizer chose these names
#ifdef __SANITIZE_ADDRESS__

/* The sanitizer also allocates without malloc(), as in strdup(), so its hooks do the counting. */
#define REAL(name) __interceptor_##name
#define COUNT(change)

void __sanitizer_malloc_hook(const volatile void *block, size_t size);
void __sanitizer_free_hook(const volatile void *block);
int __lsan_is_turned_off(void);

/* The leak check at exit would stop the thread that answers system calls, and then wait for it. */
int __lsan_is_turned_off(void)
{
    return 1;
}

void __sanitizer_malloc_hook(const volatile void *block, size_t size)
{
    (void)block;
    (void)size;
    blocks++;
}

void __sanitizer_free_hook(const volatile void *block)
{
    (void)block;
    blocks--;
}

#else

#define REAL(name) __libc_##name
#define COUNT(change) (blocks += (change))

#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration
#define DECLARE(type, name, parameters)                                                            \
    type REAL(name) parameters;                                                                    \
    type name parameters;                                                                          \
    __attribute__((no_sanitize_address)) type name parameters
// NOLINTEND(bugprone-macro-parentheses)

DECLARE(void *, malloc, (size_t size))
{
    void *block = fails() ? NULL : REAL(malloc)(size);

    COUNT(block != NULL);
    return block;
}

DECLARE(void *, calloc, (size_t count, size_t size))
{
    void *block = fails() ? NULL : REAL(calloc)(count, size);

    COUNT(block != NULL);
    return block;
}

DECLARE(void *, realloc, (void *old, size_t size))
{
    void *block = fails() ? NULL : REAL(realloc)(old, size);

    COUNT(block && !old);
    return block;
}

DECLARE(void, free, (void *block))
{
    COUNT(-(block != NULL));
    REAL(free)(block);
}
// NOLINTEND(bugprone-reserved-identifier)
