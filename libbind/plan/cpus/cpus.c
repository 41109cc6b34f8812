/* Gives each task a mask by the first way that fits: cores of its own, CPUs of its own, or a CPU
 * that it shares. */
#include "base/error.h"
#include "plan/cpus/placer.h"

static unsigned count_cores(const struct placement *placement, const struct task *task)
{
    unsigned count = 0;
    unsigned last = NONE;

    if (task->cores.count == 1)
        return 1;
    for (unsigned i = task->cpus.first; i < span_end(task->cpus); i++) {
        count += placement->node->cpus[placement->cpus[i]].core != last;
        last = placement->node->cpus[placement->cpus[i]].core;
    }
    return count;
}

unsigned smallest_mask(const struct placer *placer, bool in_cpus)
{
    const struct placement *placement = placer->placement;
    unsigned smallest = NONE;

    for (unsigned i = 0; i < placement->task_count && smallest > 1; i++) {
        const struct task *task = &placement->tasks[i];
        unsigned count = in_cpus ? task->cpus.count : count_cores(placement, task);

        smallest = count < smallest ? count : smallest;
    }
    return smallest;
}

static int refuse_threads(const struct placer *placer, struct libbind_error **error)
{
    const struct placement *placement = placer->placement;
    unsigned tasks = placement->task_count;
    unsigned need = placer->size.need;
    bool in_cpus = placer->size.in_cpus;
    unsigned supply = in_cpus ? placement->usable_cpus : placer->core_count;
    struct text text = {0};

    text_add(&text, "threads=%u for %u task%s needs %u %s; the step has %u. Use threads=%u", need,
             tasks, plural(tasks), need * tasks, in_cpus ? "CPUs" : "cores", supply,
             supply > tasks ? supply / tasks : 1);
    if (!in_cpus && need * tasks <= placement->usable_cpus)
        text_add(&text, ", add smt=%u to count hardware threads",
                 (placement->usable_cpus + placer->core_count - 1) / placer->core_count);
    if (supply >= need)
        text_add(&text, ", or run at most %u task%s a node", supply / need, plural(supply / need));
    return fail_text(error, LIBBIND_ERROR_UNMET, &text);
}

/* Gives tasks their number of CPUs where they cannot have cores of their own. */
static bool share_cores(struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned need = placer->size.need;

    if (placement->task_count > placer->core_count) {
        crowd(placer);
        if (smallest_mask(placer, true) >= need) {
            for (struct task *task = placement->tasks;
                 task < placement->tasks + placement->task_count; task++)
                task->cpus.count = task->own_cpus.count = need;
            return true;
        }
        placer->placed = 0;
    }
    return pack(placer);
}

int place_on_cpus(struct placer *placer, struct libbind_error **error)
{
    const struct placement *placement = placer->placement;

    placer->placed = 0;
    if (divide(placer, whole_pool(placer), placement->task_count) ||
        (placer->size.in_cpus && share_cores(placer)))
        return 0;
    if (placer->threads > 1)
        return refuse_threads(placer, error);

    /* --overcommit lets -c ask for more CPUs than there are, and such a step has to run. */
    placer->size = (struct size){0};
    if (!divide(placer, whole_pool(placer), placement->task_count))
        crowd(placer);
    return 0;
}
