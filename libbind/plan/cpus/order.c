/* Decides which task gets which of the places. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* Makes `starts` hold, for each key, the number of tasks with a lower one. */
static void find_starts(const unsigned *keys, unsigned count, unsigned *starts, unsigned limit)
{
    for (unsigned key = 0; key <= limit; key++)
        starts[key] = 0;
    for (unsigned i = 0; i < count; i++)
        starts[keys[i] + 1]++;
    for (unsigned key = 0; key < limit; key++)
        starts[key + 1] += starts[key];
}

int renumber(struct placement *placement, const unsigned *keys, unsigned limit,
             const unsigned *wanted, struct libbind_error **error)
{
    unsigned count = placement->task_count;
    struct task *sorted = reallocarray(NULL, count, sizeof *sorted);
    unsigned *starts = calloc(limit + 1, sizeof *starts);
    int status = 0;

    if (sorted && starts) {
        find_starts(keys, count, starts, limit);
        for (unsigned i = 0; i < count; i++)
            sorted[starts[keys[i]]++] = placement->tasks[i];
        find_starts(keys, count, starts, limit);
        for (unsigned i = 0; i < count; i++)
            placement->tasks[i] = sorted[wanted ? starts[wanted[i]]++ : i];
    } else {
        status = fail_memory(error);
    }
    free(sorted);
    free(starts);
    return status;
}

int order_tasks(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    const struct libbind_node *node = placement->node;
    bool cyclic = placer->policy->order == ORDER_CYCLIC;

    if (placer->policy->order == ORDER_CPU)
        return 0;
    if (!cyclic && !placement->gpus) {
        note_reason(placer->notes, "order", "order=gpu has no GPUs to follow, so it is order=cpu");
        return 0;
    }

    unsigned *keys = calloc(placement->task_count + node->domain_count, sizeof *keys);
    if (!keys)
        return fail_memory(error);

    unsigned *seen = keys + placement->task_count; /* the tasks so far in each domain */
    for (unsigned i = 0; i < placement->task_count; i++) {
        const struct task *task = &placement->tasks[i];

        keys[i] = cyclic             ? seen[node->cores[task->cores.first].domain]++
                  : task->gpus.count ? placement->gpus[task->gpus.first]
                                     : node->gpu_count;
    }

    int status = renumber(placement, keys, cyclic ? placement->task_count : node->gpu_count + 1,
                          NULL, error);
    free(keys);
    return status;
}
