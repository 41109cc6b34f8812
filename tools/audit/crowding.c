/* Finds busy threads that cannot each have a CPU, however the kernel moves them.
 *
 * A mask is crowded if more busy threads are confined to it, or to a part of it, than it has CPUs.
 * Threads on {0}, {0,1} and {0,1} crowd {0,1}; threads on {0} and {0,1} crowd nothing. Only masks
 * that some thread has are tried, so a chain such as {0,1} {0,1} {1,2} {1,2} is missed. */
#include "audit.h"

#include "allocate.h"
#include "table.h"
#include "values.h"

#include <stdlib.h>
#include <sys/param.h>

/* The busy threads of one task that have the same mask. */
struct load {
    struct task *task;
    hwloc_const_bitmap_t cpus;
    unsigned size; /* of the mask */
    unsigned threads;
};

struct loads {
    struct load *loads;
    size_t count;
};

static void add_thread(struct loads *all, size_t first, struct task *task,
                       hwloc_const_bitmap_t cpus)
{
    size_t i = first;
    while (i < all->count && !hwloc_bitmap_isequal(all->loads[i].cpus, cpus))
        i++;
    if (i == all->count)
        *APPEND(all->loads, all->count) =
            (struct load){task, cpus, (unsigned)hwloc_bitmap_weight(cpus), 0};
    all->loads[i].threads++;
}

static bool is_within(const struct load *load, const struct load *outer)
{
    return load->size <= outer->size && hwloc_bitmap_isincluded(load->cpus, outer->cpus);
}

/* Adds the task's loads, and blames it if they crowd each other. */
static void add_task(struct loads *all, struct task *task)
{
    size_t first = all->count;
    for (size_t member = 0; member < task->member_count; member++) {
        const struct process *process = task->members[member];
        for (size_t i = 0; i < process->thread_count; i++)
            if (process->threads[i].busy)
                add_thread(all, first, task, process->threads[i].cpus);
    }
    for (size_t outer = first; outer < all->count; outer++) {
        const struct load *load = &all->loads[outer];
        unsigned threads = 0;
        for (size_t i = first; i < all->count; i++)
            threads += is_within(&all->loads[i], load) ? all->loads[i].threads : 0;
        if (threads > load->size)
            blame(task, FINDING_THREADS_EXCEED_CPUS, "has %u busy threads on %u CPU%s", threads,
                  load->size, plural(load->size));
    }
}

/* A task's threads past its own mask's size are its own fault, and are not counted again here. */
static bool is_crowded_by_several(const struct loads *all, const struct load *outer)
{
    unsigned threads = 0;
    bool several = false;
    for (size_t i = 0; i < all->count; i++) {
        const struct load *load = &all->loads[i];
        if (is_within(load, outer)) {
            threads += MIN(load->threads, load->size);
            several |= load->task != outer->task;
        }
    }
    return several && threads > outer->size;
}

/* With no CPU to spare, the fault is in the number of threads. Tasks of one thread each have no
 * thread to give up: the job overcommits on purpose. */
static void blame_sharers(const struct loads *all, hwloc_const_bitmap_t crowded,
                          hwloc_const_bitmap_t job_cpus)
{
    int idle = hwloc_bitmap_weight(job_cpus) - hwloc_bitmap_weight(crowded);
    unsigned threads = 0;
    for (const struct load *load = all->loads; load != all->loads + all->count; load++) {
        if (hwloc_bitmap_isincluded(load->cpus, crowded))
            threads += load->threads;
        else
            idle -= (int)MIN(load->threads, load->size);
    }
    char *list = list_text(crowded);
    for (const struct load *load = all->loads; load != all->loads + all->count; load++) {
        if (!hwloc_bitmap_isincluded(load->cpus, crowded))
            continue;
        if (idle > 0)
            blame(load->task, FINDING_CPUS_SHARED,
                  "and others have %u busy threads on CPU%s %s, while %d of the job's %s idle",
                  threads, plural((size_t)hwloc_bitmap_weight(crowded)), list, idle,
                  idle == 1 ? "is" : "are");
        else if (load->task->busy > 1)
            blame(load->task, FINDING_THREADS_EXCEED_CPUS,
                  "and others have %u busy threads on CPU%s %s", threads,
                  plural((size_t)hwloc_bitmap_weight(crowded)), list);
    }
    free(list);
}

void judge_crowding(const struct audit *audit, const struct step *step)
{
    struct loads all = {0};
    hwloc_bitmap_t job_cpus = new_set();
    for (size_t i = 0; i < audit->step_count; i++) {
        const struct step *other = audit->steps[i];
        if (!steps_share_job(step, other))
            continue;
        hwloc_bitmap_or(job_cpus, job_cpus, other->cpus);
        for (size_t task = 0; task < other->task_count; task++)
            add_task(&all, other->tasks[task]);
    }

    hwloc_bitmap_t crowded = new_set();
    for (size_t i = 0; i < all.count; i++) {
        const struct load *load = &all.loads[i];
        if (!hwloc_bitmap_isincluded(load->cpus, crowded) && is_crowded_by_several(&all, load))
            hwloc_bitmap_or(crowded, crowded, load->cpus);
    }
    blame_sharers(&all, crowded, job_cpus);
    hwloc_bitmap_free(crowded);
    hwloc_bitmap_free(job_cpus);
    free(all.loads);
}
