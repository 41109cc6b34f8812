/* Divides each placed task's mask between its threads and its spare cores. */
#include "base/error.h"
#include "plan/cpus/placer.h"

static unsigned core_at(const struct placement *placement, unsigned entry)
{
    return placement->node->cpus[placement->cpus[entry]].core;
}

/* Counts the cores, or with `in_cpus` the CPUs, that a task has for its threads. */
static unsigned count_working(const struct placement *placement, const struct task *task,
                              bool in_cpus)
{
    struct span cpus = {task->own_cpus.first, task->own_cpus.count - task->spare_cpus};
    unsigned count = 1;

    if (in_cpus)
        return cpus.count;
    for (unsigned i = cpus.first + 1; task->cores.count > 1 && i < span_end(cpus); i++)
        count += core_at(placement, i) != core_at(placement, i - 1);
    return count;
}

unsigned smallest_mask(const struct placer *placer, bool in_cpus)
{
    const struct placement *placement = placer->placement;
    unsigned smallest = NONE;

    for (unsigned i = 0; i < placement->task_count && smallest > 1; i++)
        smallest = least_of(smallest, count_working(placement, &placement->tasks[i], in_cpus));
    return smallest;
}

/* Whether a task can count on all of its mask. One that the launcher made by itself may be a whole
 * socket that other tasks have too, so it counts only for spare=, and only if no other has it. */
static bool masks_are_for_threads(const struct placer *placer)
{
    if (!placer->kept)
        return true;
    return placer->masks_known &&
           (placer->step->named_cpus || (placer->spare && masks_are_disjoint(placer)));
}

static void take_spare_cores(const struct placement *placement, struct task *task, unsigned cores)
{
    unsigned first = span_end(task->own_cpus);

    for (; cores; cores -= core_at(placement, first) != core_at(placement, first - 1))
        first--;
    task->spare_cpus = span_end(task->own_cpus) - first;
}

static int set_spares_aside(struct placer *placer, bool masks_count, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    bool asked = policy_asks(placer->policy, WORD_SPARE);
    unsigned cores = masks_count ? smallest_mask(placer, false) : 0;

    if (cores > placer->spare) {
        for (unsigned i = 0; i < placement->task_count; i++)
            take_spare_cores(placement, &placement->tasks[i], placer->spare);
        note_reason(placer->notes, "spare", "each mask ends with %u spare core%s", placer->spare,
                    plural(placer->spare));
    } else if (asked && !placer->kept) {
        return fail(error, LIBBIND_ERROR_UNMET,
                    "spare=%u leaves no core for the threads of a task that has %u. Ask for "
                    "fewer, or give each task more cores",
                    placer->spare, cores);
    } else {
        note_add(placer->notes, asked ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
                 LIBBIND_SCOPE_STEP, "spare",
                 "no core is spare: spare=%u needs masks with %u cores of their own", placer->spare,
                 placer->spare + 1);
    }
    return 0;
}

/* Returns the thread count that tasks have without threads=. */
static unsigned common_threads(const struct placer *placer, bool masks_count)
{
    unsigned asked = placer->step->cpus_per_task;

    /* Slurm counted the CPUs of -c before smt= took some away: those threads are not wanted. */
    if (!asked || (placer->policy->smt && !placer->kept && !placer->need.exact))
        return masks_count ? smallest_mask(placer, placer->policy->smt != 0) : 0;
    return placer->placement->tasks[0].spare_cpus ? least_of(asked, smallest_mask(placer, true))
                                                  : asked;
}

int count_threads(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    const struct libbind_policy *policy = placer->policy;
    bool masks_count = masks_are_for_threads(placer);

    placement->sized = placer->threads || placer->step->cpus_per_task;
    placement->threads_are_cpus = policy->smt || (placement->sized && !placer->threads);
    if (placement->hands_off || policy->layout == LAYOUT_SAFE)
        return 0;
    if (placer->spare && set_spares_aside(placer, masks_count, error) < 0)
        return -1;

    unsigned common = placer->threads ? placer->threads : common_threads(placer, masks_count);
    bool listed = placer->threads && placer->sizes_differ;
    bool by_own_mask = placer->one_by_one && !placement->sized;
    for (unsigned i = 0, count = placement->task_count; i < count; i++) {
        struct task *task = &placement->tasks[i];

        if (listed)
            task->threads = task_number(&policy->task_threads, i);
        else
            task->threads = by_own_mask ? count_working(placement, task, policy->smt != 0) : common;
    }
    return 0;
}
