/* What the launcher has given each task already: a mask, and perhaps GPUs. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* Turns a list of OS numbers into a mask, which has the same offset past the usable CPUs. `by_os`
 * holds 1 + the index of each CPU that a mask may keep. */
static struct span convert(const struct placer *placer, const unsigned *by_os, struct span list)
{
    const unsigned *numbers = placer->step->task_cpus.numbers;
    unsigned *cpus = placer->placement->cpus;
    struct span mask = {placer->placement->usable_cpus + list.first, 0};

    for (unsigned i = list.first; i < span_end(list); i++) {
        if (by_os[numbers[i]])
            cpus[mask.first + mask.count++] = by_os[numbers[i]] - 1;
    }
    sort_numbers(cpus + mask.first, mask.count);
    return mask;
}

static int convert_masks(struct placer *placer, struct libbind_error **error)
{
    const struct libbind_node *node = placer->node;
    const struct task_lists *lists = &placer->step->task_cpus;
    unsigned *by_os = calloc(MAX_CPUS + lists->count, sizeof *by_os);

    if (!by_os)
        return fail_memory(error);

    /* Where a list starts, 1 + the first task to have it. */
    unsigned *first_user = by_os + MAX_CPUS;
    for (unsigned i = 0; i < node->cpu_count; i++) {
        if (!set_has(&placer->placement->reserved, node->cpus[i].os))
            by_os[node->cpus[i].os] = i + 1;
    }
    placer->masks_known = true;
    for (unsigned task = 0; task < placer->step->tasks; task++) {
        struct span list = lists->spans[task];

        if (list.count && first_user[list.first]) {
            placer->launched[task] = placer->launched[first_user[list.first] - 1];
        } else if (list.count) {
            placer->launched[task] = convert(placer, by_os, list);
            first_user[list.first] = task + 1;
        }
        placer->masks_known &= placer->launched[task].count > 0;
    }
    free(by_os);
    return 0;
}

static unsigned count_gpus_bound(const struct placer *placer)
{
    const struct task_lists *lists = &placer->step_gpus->task_gpus;
    struct set gpus = {0};

    for (unsigned i = 0; i < lists->count; i++)
        set_add(&gpus, lists->numbers[i]);
    return set_count(&gpus);
}

int read_launched(struct placer *placer, struct libbind_error **error)
{
    const struct libbind_step *step = placer->step;

    placer->launched = calloc(step->tasks, sizeof *placer->launched);
    if (!placer->launched)
        return fail_memory(error);
    if (placer->step_gpus->task_gpus.spans)
        placer->gpus_bound = count_gpus_bound(placer);
    return step->task_cpus.spans ? convert_masks(placer, error) : 0;
}

bool masks_are_disjoint(const struct placer *placer)
{
    struct set seen = {0};

    for (unsigned task = 0; task < placer->step->tasks; task++) {
        struct span mask = placer->launched[task];

        for (unsigned i = mask.first; i < span_end(mask); i++) {
            if (set_has(&seen, placer->placement->cpus[i]))
                return false;
            set_add(&seen, placer->placement->cpus[i]);
        }
    }
    return placer->masks_known;
}

struct span own_gpus(const struct placer *placer, unsigned task)
{
    const struct task_lists *lists = &placer->step_gpus->task_gpus;
    struct span list = lists->spans ? lists->spans[task] : (struct span){0};
    /* Tasks that share a single GPU do use that one. Crowding them beside it may cost cores,
     * though, which only a job that gave a policy has agreed to. */
    bool certain = placer->step->tasks == 1 || (list.count == 1 && !placer->policy->by_default);

    return certain || list.count < placer->gpus_bound ? list : (struct span){0};
}

unsigned count_gpus_beside(const struct placer *placer, unsigned task, struct span mask)
{
    const struct libbind_node *node = placer->node;
    struct span gpus = own_gpus(placer, task);
    unsigned count = 0;

    for (unsigned i = gpus.first; i < span_end(gpus); i++) {
        struct span local = node->gpus[placer->step_gpus->task_gpus.numbers[i]].slot.cores;
        bool beside = false;

        for (unsigned j = mask.first; !beside && j < span_end(mask); j++)
            beside = span_holds(local, node->cpus[placer->placement->cpus[j]].core);
        count += beside;
    }
    return count;
}
