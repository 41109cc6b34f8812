/* For LD_PRELOAD: ends the process while libpsm2's receive thread is busy with the shared context,
 * and keeps the thread there for a while, as a crowded CPU may. It prints "untimely" then.
 *
 *   UNTIMELY_END    exit (the default), quick_exit, _exit or _Exit
 *   UNTIMELY_SEND   if set, the thread is halfway through sending; otherwise it has the lock on
 *                   receiving */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* In the shared page */
    PAGE = 4096,
    RECEIVE_LOCK = 3072,
    SEND_LOCK = 3136,
    SENDS_IN_PROGRESS = 3140,

    DELAY_MICROSECONDS = 300000,
};

/* With a cancellation pending, which must not keep the process from ending. */
static void *end_process(void *unused)
{
    const char *name = getenv("UNTIMELY_END");
    __typeof__(exit) *end = (__typeof__(exit) *)dlsym(RTLD_DEFAULT, name ? name : "exit");

    dprintf(STDOUT_FILENO, "untimely\n");
    if (name && *name == '_')
        pthread_cancel(pthread_self());
    end(EXIT_SUCCESS);
    return unused;
}

static void sleep_for_good(int number)
{
    (void)number;
    for (;;)
        pause();
}

/* A program that exits has stopped using its endpoint. libpsm2 lets one thread in at a time, so
 * while the receive thread is in, the main one cannot be in the middle of a packet. */
static void stop_main_thread(void)
{
    signal(SIGUSR1, sleep_for_good);
    tgkill(getpid(), getpid(), SIGUSR1);
}

static int word_at(const volatile char *page, size_t offset)
{
    return *(const volatile int *)(page + offset);
}

static bool is_the_moment(const pthread_spinlock_t *lock)
{
    size_t offset = (uintptr_t)lock % PAGE;
    const volatile char *page = (const volatile char *)lock - offset;

    if (!getenv("UNTIMELY_SEND"))
        return offset == RECEIVE_LOCK;
    return offset == SEND_LOCK && word_at(page, SENDS_IN_PROGRESS) > 0 &&
           word_at(page, RECEIVE_LOCK) > 0;
}

int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    static atomic_flag has_ended = ATOMIC_FLAG_INIT;
    __typeof__(pthread_spin_unlock) *unlock =
        (__typeof__(pthread_spin_unlock) *)dlsym(RTLD_NEXT, "pthread_spin_unlock");
    pthread_t ender;

    if (gettid() == getpid() || !is_the_moment(lock) || atomic_flag_test_and_set(&has_ended))
        return unlock(lock);

    /* A packet is written after its room has been reserved and the lock let go. */
    if (getenv("UNTIMELY_SEND"))
        unlock(lock);
    pthread_create(&ender, NULL, end_process, NULL);
    stop_main_thread();
    usleep(DELAY_MICROSECONDS);
    return getenv("UNTIMELY_SEND") ? 0 : unlock(lock);
}
