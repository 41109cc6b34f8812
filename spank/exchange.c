#include "exchange.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum state {
    OPEN,
    COMPLETE,
    ABANDONED,
};

/* There is no lock, since a task may be killed at any moment. */
struct exchange {
    atomic_uint state;
    atomic_uint arrived;
    unsigned tasks;
    size_t row_size;
    unsigned char rows[];
};

static size_t exchange_size(unsigned tasks, size_t row_size)
{
    return sizeof(struct exchange) + tasks * row_size;
}

struct exchange *exchange_new(unsigned tasks, size_t row_size)
{
    struct exchange *exchange = mmap(NULL, exchange_size(tasks, row_size), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (exchange == MAP_FAILED)
        return NULL;
    exchange->tasks = tasks;
    exchange->row_size = row_size;
    return exchange;
}

unsigned char *exchange_row(struct exchange *exchange, unsigned task)
{
    return &exchange->rows[task * exchange->row_size];
}

/* The first outcome holds. */
static void settle(struct exchange *exchange, enum state outcome)
{
    unsigned open = OPEN;
    if (atomic_compare_exchange_strong(&exchange->state, &open, outcome))
        syscall(SYS_futex, &exchange->state, FUTEX_WAKE, INT_MAX);
}

bool exchange_wait(struct exchange *exchange, unsigned milliseconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    long long nanoseconds = deadline.tv_nsec + milliseconds * 1000000LL;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;

    if (atomic_fetch_add(&exchange->arrived, 1) + 1 == exchange->tasks)
        settle(exchange, COMPLETE);
    while (atomic_load(&exchange->state) == OPEN) {
        if (syscall(SYS_futex, &exchange->state, FUTEX_WAIT_BITSET, OPEN, &deadline, NULL,
                    FUTEX_BITSET_MATCH_ANY) < 0 &&
            errno != EINTR)
            settle(exchange, ABANDONED);
    }
    return atomic_load(&exchange->state) == COMPLETE;
}

void exchange_free(struct exchange *exchange)
{
    if (exchange)
        munmap(exchange, exchange_size(exchange->tasks, exchange->row_size));
}
