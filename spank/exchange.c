/* There is no lock, since a task may be killed at any moment. The tasks are the user's, so
 * slurmstepd takes no size or index from the memory that it shares with them. */
#include "exchange.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The state is an outcome, or else one of these. Task 0 plans unless it is a second late, because
 * under --pty or --output=%t its messages are the ones that users find. */
enum {
    AWAITING_TASK_0 = OUTCOME_PENDING,
    AWAITING_ANY_TASK,
    PLANNING, /* plus the planner's number */
};

struct slot {
    atomic_bool counted;
    off_t offset; /* of the task's bytes in the file */
    size_t size;
    struct row row;
};

struct shared {
    atomic_uint state;
    atomic_uint counted;    /* the tasks that have come or died */
    atomic_uint heartbeats; /* of a planner that waits for tasks */
    atomic_bool insists;
    atomic_bool failed;
    atomic_bool wants_end;
    struct slot slots[];
};

struct exchange {
    struct shared *shared;
    unsigned tasks;
    int file;
    off_t written;
};

static size_t shared_size(unsigned tasks)
{
    return sizeof(struct shared) + tasks * sizeof(struct slot);
}

struct exchange *exchange_new(unsigned tasks)
{
    struct exchange *exchange = malloc(sizeof *exchange);

    if (!exchange)
        return NULL;
    *exchange = (struct exchange){
        .shared = mmap(NULL, shared_size(tasks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                       -1, 0),
        .tasks = tasks,
        .file = memfd_create("bindings", MFD_CLOEXEC),
    };
    if (exchange->shared == MAP_FAILED || exchange->file < 0) {
        exchange_free(exchange);
        return NULL;
    }
    exchange->shared->state = AWAITING_TASK_0;
    return exchange;
}

struct row *exchange_row(struct exchange *exchange, unsigned task)
{
    return &exchange->shared->slots[task].row;
}

static void wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* Returns true if `word` stayed at `value` for a second. Seconds are counted, and no clock is read,
 * so a job that was suspended has lost at most one. */
static bool stays_a_second(atomic_uint *word, unsigned value)
{
    return syscall(SYS_futex, word, FUTEX_WAIT, value, &(struct timespec){.tv_sec = 1}) < 0 &&
           errno != EINTR && errno != EAGAIN;
}

static void change_state(struct shared *shared, unsigned from, unsigned to)
{
    if (atomic_compare_exchange_strong(&shared->state, &from, to))
        wake(&shared->state);
}

static void count_task(struct exchange *exchange, unsigned task)
{
    struct shared *shared = exchange->shared;

    if (!atomic_exchange(&shared->slots[task].counted, true) &&
        ++shared->counted == exchange->tasks)
        wake(&shared->counted);
}

enum outcome exchange_wait(struct exchange *exchange, unsigned task, unsigned patience)
{
    struct shared *shared = exchange->shared;
    bool may_plan = task == 0;
    unsigned progress = 0;
    unsigned idle = 0;
    unsigned state;

    count_task(exchange, task);
    while ((state = shared->state) >= OUTCOME_PENDING) {
        if (state == AWAITING_ANY_TASK || (state == AWAITING_TASK_0 && may_plan)) {
            if (atomic_compare_exchange_strong(&shared->state, &state, PLANNING + task))
                return OUTCOME_PENDING;
        } else if (stays_a_second(&shared->state, state)) {
            unsigned now = shared->counted + shared->heartbeats;
            idle = now == progress ? idle + 1 : 0;
            progress = now;
            may_plan = true;
            if (idle >= patience)
                change_state(shared, state, OUTCOME_LOST);
        }
    }
    return state;
}

bool exchange_gather(struct exchange *exchange, unsigned patience)
{
    struct shared *shared = exchange->shared;
    unsigned idle = 0;
    unsigned counted;

    while ((counted = shared->counted) < exchange->tasks && idle < patience) {
        if (stays_a_second(&shared->counted, counted))
            idle = shared->counted == counted ? idle + 1 : 0;
        shared->heartbeats++;
    }
    return counted >= exchange->tasks;
}

bool exchange_put(struct exchange *exchange, unsigned task, const void *bytes, size_t size)
{
    struct slot *slot = &exchange->shared->slots[task];

    slot->offset = exchange->written;
    slot->size = size;
    exchange->written += (off_t)size;
    return pwrite(exchange->file, bytes, size, slot->offset) == (ssize_t)size;
}

enum outcome exchange_settle(struct exchange *exchange, unsigned task, enum outcome outcome)
{
    change_state(exchange->shared, PLANNING + task, outcome);
    return exchange_outcome(exchange);
}

size_t exchange_size(const struct exchange *exchange, unsigned task)
{
    return exchange->shared->slots[task].size;
}

bool exchange_get(const struct exchange *exchange, unsigned task, void *bytes, size_t size)
{
    errno = EIO; /* for a short read */
    return pread(exchange->file, bytes, size, exchange->shared->slots[task].offset) ==
           (ssize_t)size;
}

void exchange_set_insists(struct exchange *exchange, bool insists)
{
    exchange->shared->insists = insists;
}

bool exchange_insists(const struct exchange *exchange)
{
    return exchange->shared->insists;
}

bool exchange_is_first_failure(struct exchange *exchange)
{
    return !atomic_exchange(&exchange->shared->failed, true);
}

void exchange_ask_end(struct exchange *exchange)
{
    exchange->shared->wants_end = true;
}

void exchange_task_ended(struct exchange *exchange, unsigned task)
{
    count_task(exchange, task);
    if (task == 0)
        change_state(exchange->shared, AWAITING_TASK_0, AWAITING_ANY_TASK);
    change_state(exchange->shared, PLANNING + task, OUTCOME_LOST);
}

bool exchange_wants_end(const struct exchange *exchange)
{
    return exchange->shared->wants_end;
}

enum outcome exchange_outcome(const struct exchange *exchange)
{
    return least_of(exchange->shared->state, OUTCOME_PENDING);
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    if (exchange->shared != MAP_FAILED)
        munmap(exchange->shared, shared_size(exchange->tasks));
    if (exchange->file >= 0)
        close(exchange->file);
    free(exchange);
}
