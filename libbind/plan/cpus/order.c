/* Decides which task gets which of the masks. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

int renumber(struct placement *placement, const unsigned *keys, unsigned limit,
             const unsigned *wanted, struct libbind_error **error)
{
    unsigned count = placement->task_count;
    struct task *sorted = reallocarray(NULL, count, sizeof *sorted);
    unsigned *starts = calloc(limit + 1, sizeof *starts);
    int status = 0;

    if (sorted && starts) {
        /* A counting sort. Each key's tasks are laid down from where they end, last task first,
         * which leaves `starts` at where they start. */
        for (unsigned i = 0; i < count; i++)
            starts[keys[i]]++;
        for (unsigned key = 1; key < limit; key++)
            starts[key] += starts[key - 1];
        for (unsigned i = count; i-- > 0;)
            sorted[--starts[keys[i]]] = placement->tasks[i];
        for (unsigned i = 0; i < count; i++)
            placement->tasks[i] = sorted[wanted ? starts[wanted[i]]++ : i];
    } else {
        status = fail_memory(error);
    }
    free(sorted);
    free(starts);
    return status;
}

/* `keys` has room for a number for each task, and a zero for each domain after those. */
static int sort_tasks(struct placer *placer, enum order order, unsigned *keys,
                      struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    const struct libbind_node *node = placement->node;
    unsigned *seen = keys + placement->task_count; /* the tasks so far in each domain */
    unsigned limit = 0;

    for (unsigned i = 0; i < placement->task_count; i++) {
        const struct task *task = &placement->tasks[i];

        if (order == ORDER_CPU)
            keys[i] = task->own_cpus.first;
        else if (order == ORDER_CYCLIC)
            keys[i] = seen[node->cores[task->cores.first].domain]++;
        else
            keys[i] = task->gpus.count ? placement->gpus[task->gpus.first] : node->gpu_count;
        limit = most_of(limit, keys[i] + 1);
    }
    return renumber(placement, keys, limit, NULL, error);
}

/* Gives tasks the same kind if they can take each other's masks. Returns a limit on the kinds. */
static unsigned list_kinds(const struct placement *placement, unsigned *kinds)
{
    unsigned limit = 0;

    for (unsigned i = 0; i < placement->task_count; i++) {
        kinds[i] = 2 * placement->tasks[i].threads + (placement->tasks[i].gpus.count > 0);
        limit = most_of(limit, kinds[i] + 1);
    }
    return limit;
}

/* Where the tasks differ, a task changes masks only with others of its kind. */
static int sort_within_kinds(struct placer *placer, enum order order, unsigned *kinds,
                             unsigned *keys, struct libbind_error **error)
{
    list_kinds(placer->placement, kinds);
    if (sort_tasks(placer, ORDER_CPU, keys, error) < 0 ||
        sort_tasks(placer, order, keys, error) < 0)
        return -1;
    return renumber(placer->placement, keys, list_kinds(placer->placement, keys), kinds, error);
}

int order_tasks(struct placer *placer, struct libbind_error **error)
{
    unsigned tasks = placer->placement->task_count;
    enum order order = placer->policy->order;

    if (order == ORDER_GPU && !placer->placement->gpus) {
        note_reason(placer->notes, "order", "order=gpu has no GPUs to follow, so it is order=cpu");
        order = ORDER_CPU;
    }
    if (order == ORDER_CPU && !tasks_differ(placer))
        return 0;

    unsigned *scratch = calloc(2 * tasks + placer->node->domain_count, sizeof *scratch);
    if (!scratch)
        return fail_memory(error);

    int status = tasks_differ(placer)
                     ? sort_within_kinds(placer, order, scratch, scratch + tasks, error)
                     : sort_tasks(placer, order, scratch, error);
    free(scratch);
    return status;
}
