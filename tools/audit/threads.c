/* Tells busy threads from idle ones, by reading the scheduler's counters twice.
 *
 * A thread is busy if it ran for longer than it slept. Time spent waiting for a CPU counts as
 * neither: eight workers on one CPU each run an eighth of the time and are busy, while a helper
 * that wakes often and then waits behind them is not. */
#include "audit.h"

#include "allocate.h"
#include "process.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    NANOSECONDS = 1000000000,
    LAST_CPU_FIELD = 39, /* of /proc/PID/stat, where the name is field 2 */
};

static char *thread_file(const struct process *process, pid_t thread, const char *name)
{
    char *path = format_text("task/%d/%s", thread, name);
    size_t length;
    char *text = process_file(process->pid, path, &length);
    free(path);
    return text;
}

/* Returns false if the thread has ended. */
static bool take_reading(const struct process *process, pid_t thread, struct reading *reading)
{
    struct timespec now;
    char *status = thread_file(process, thread, "status");
    char *times = thread_file(process, thread, "schedstat");
    clock_gettime(CLOCK_MONOTONIC, &now);

    char state = *status_field(status, "State");
    *reading = (struct reading){
        .time = (double)now.tv_sec * NANOSECONDS + (double)now.tv_nsec,
        .sleeps = strtod(status_field(status, "voluntary_ctxt_switches"), NULL),
        .runnable = state == 'R',
    };
    if (times) {
        char *rest;
        reading->ran = strtod(times, &rest);
        reading->waited = strtod(rest, NULL);
    }
    free(times);
    free(status);
    return !strchr("ZX", state);
}

static bool read_last_cpu(const struct process *process, struct thread *thread)
{
    char *stat = thread_file(process, thread->id, "stat");
    const char *field = stat ? strrchr(stat, ')') : NULL;
    for (int number = 2; field && number < LAST_CPU_FIELD; number++)
        field = strchr(field + 1, ' ');
    if (field)
        thread->last_cpu = (unsigned)strtoul(field, NULL, 10);
    free(stat);
    return field != NULL;
}

static void start_sample(struct process *process)
{
    size_t count;
    char *directory = format_text("/proc/%d/task", process->pid);
    pid_t *ids = list_numbers(directory, &count);
    for (size_t i = 0; i < count; i++) {
        struct thread thread = {.id = ids[i]};
        if (take_reading(process, thread.id, &thread.first))
            *APPEND(process->threads, process->thread_count) = thread;
    }
    free(ids);
    free(directory);
}

static void finish_sample(struct process *process, struct thread *thread)
{
    struct reading last;
    if (!take_reading(process, thread->id, &last) || !read_last_cpu(process, thread))
        return;
    thread->cpus = process_cpus(thread->id);
    if (!thread->cpus)
        return;

    const struct reading *first = &thread->first;
    double time = last.time - first->time;
    double ran = last.ran - first->ran;
    double slept = time - ran - (last.waited - first->waited);
    double sleeps = last.sleeps - first->sleeps;
    /* The kernel counts a wait only when it ends. On a crowded CPU a wait can outlast the sample,
     * or be counted in it from before, so the times alone would mislead. */
    thread->busy = sleeps == 0 ? first->runnable && last.runnable : ran > slept && ran > time / 20;
    thread->percent = ran <= 0 ? 0 : ran >= time ? 100 : (unsigned)(100 * ran / time);
    process->live++;
    process->busy += thread->busy;
}

void threads_sample(struct audit *audit, double seconds)
{
    for (size_t i = 0; i < audit->process_count; i++)
        if (audit->processes[i].chosen)
            start_sample(&audit->processes[i]);

    long long length = (long long)(seconds * NANOSECONDS);
    nanosleep(&(struct timespec){length / NANOSECONDS, length % NANOSECONDS}, NULL);

    for (size_t i = 0; i < audit->process_count; i++)
        for (size_t thread = 0; thread < audit->processes[i].thread_count; thread++)
            finish_sample(&audit->processes[i], &audit->processes[i].threads[thread]);
}
