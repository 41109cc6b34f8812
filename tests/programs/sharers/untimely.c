/* For LD_PRELOAD: ends the process while libpsm2's receive thread has the shared context locked,
 * and keeps the thread there for a while, as a crowded CPU may.
 *
 *   UNTIMELY_END   exit (the default), _exit or _Exit */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    RECEIVE_LOCK = 3072,
    DELAY_MICROSECONDS = 300000,
};

static void *end_process(void *unused)
{
    const char *name = getenv("UNTIMELY_END");

    ((__typeof__(exit) *)dlsym(RTLD_DEFAULT, name ? name : "exit"))(EXIT_SUCCESS);
    return unused;
}

int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    static atomic_flag has_ended = ATOMIC_FLAG_INIT;
    pthread_t ender;

    if (gettid() != getpid() && (uintptr_t)lock % PAGE == RECEIVE_LOCK &&
        !atomic_flag_test_and_set(&has_ended)) {
        pthread_create(&ender, NULL, end_process, NULL);
        usleep(DELAY_MICROSECONDS);
    }
    return ((__typeof__(pthread_spin_unlock) *)dlsym(RTLD_NEXT, "pthread_spin_unlock"))(lock);
}
