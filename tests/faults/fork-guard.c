/* Preloaded before libasan, keeps fork() from copying its allocator while another thread is inside.
 * GCC's ASan does not see to that, and slurmstepd forks its tasks with threads running, so a task
 * would now and then wait for ever for a lock. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_rwlock_t allocator = PTHREAD_RWLOCK_INITIALIZER;

static void close_allocator(void)
{
    pthread_rwlock_wrlock(&allocator);
}

static void open_allocator(void)
{
    pthread_rwlock_unlock(&allocator);
}

static void renew_allocator(void)
{
    pthread_rwlock_init(&allocator, NULL);
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(close_allocator, open_allocator, renew_allocator);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer chose these names
#define GUARD(type, name, parameters, arguments)                                                   \
    type __interceptor_##name parameters;                                                          \
    type name parameters                                                                           \
    {                                                                                              \
        pthread_rwlock_rdlock(&allocator);                                                         \
        type block = __interceptor_##name arguments;                                               \
        open_allocator();                                                                          \
        return block;                                                                              \
    }

GUARD(void *, malloc, (size_t size), (size))
GUARD(void *, calloc, (size_t count, size_t size), (count, size))
GUARD(void *, realloc, (void *old, size_t size), (old, size))
GUARD(char *, strdup, (const char *string), (string))

void __interceptor_free(void *block);

void free(void *block)
{
    pthread_rwlock_rdlock(&allocator);
    __interceptor_free(block);
    open_allocator();
}
// NOLINTEND(bugprone-reserved-identifier)
