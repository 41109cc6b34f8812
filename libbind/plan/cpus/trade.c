/* Lets tasks swap the launcher's masks, to run beside their GPUs.
 *
 * The inputs are each task's mask, which no other task shares, and its own GPUs. Only masks with
 * equally many CPUs are swapped. Each task in turn makes the swap that does most good, until none
 * does any. A task that is beside a GPU of its own never moves further away.
 *
 * Say that tasks 0 to 3 have domains 0 to 3, and that their GPUs are in domains 1, 2, 0 and 3. Task
 * 0 swaps with task 2, which brings that one home. It then swaps with task 1, and both are home.
 *
 * Weakness: every task that is not beside its GPUs tries every other, which takes quadratic time.
 * A gain that needs three tasks to move at once is missed where some have several GPUs. */
#include "plan/cpus/placer.h"

/* How well a mask suits a task. */
struct fit {
    int beside;       /* the GPUs that it is beside, which counts first */
    int64_t distance; /* from its CPUs to the GPUs, summed */
};

static struct fit fit_of(const struct placer *placer, unsigned task, struct span mask)
{
    const struct libbind_node *node = placer->node;
    struct span gpus = own_gpus(placer, task);
    struct fit fit = {(int)count_gpus_beside(placer, task, mask), 0};

    for (unsigned i = gpus.first; i < span_end(gpus); i++) {
        struct span local = node->gpus[placer->step_gpus->task_gpus.numbers[i]].slot.cores;

        for (unsigned j = mask.first; j < span_end(mask); j++) {
            struct span core = {node->cpus[placer->placement->cpus[j]].core, 1};

            fit.distance += node_distance(node, core, local);
        }
    }
    return fit;
}

static bool is_better(struct fit a, struct fit b)
{
    return a.beside != b.beside ? a.beside > b.beside : a.distance < b.distance;
}

/* Returns the change in the two tasks' fits if they swap, or no change if they may not. */
static struct fit change_by_swap(const struct placer *placer, unsigned task, struct fit now,
                                 unsigned other)
{
    struct fit then = fit_of(placer, task, placer->launched[other]);

    if (!is_better(then, now))
        return (struct fit){0};

    struct fit other_now = fit_of(placer, other, placer->launched[other]);
    struct fit other_then = fit_of(placer, other, placer->launched[task]);
    /* A task that is away from its GPUs in any case gives way to one that comes beside its own. */
    if (is_better(other_now, other_then) && (other_now.beside || then.beside == now.beside))
        return (struct fit){0};
    return (struct fit){then.beside - now.beside + other_then.beside - other_now.beside,
                        then.distance - now.distance + other_then.distance - other_now.distance};
}

/* Returns the task to swap with, or NONE. */
static unsigned best_partner(const struct placer *placer, unsigned task)
{
    struct fit now = fit_of(placer, task, placer->launched[task]);
    struct fit best = {0};
    unsigned partner = NONE;

    for (unsigned other = 0; now.distance && other < placer->step->tasks; other++) {
        if (placer->launched[other].count != placer->launched[task].count)
            continue;

        struct fit change = change_by_swap(placer, task, now, other);
        if (is_better(change, best)) {
            best = change;
            partner = other;
        }
    }
    return partner;
}

bool trade_masks(struct placer *placer)
{
    unsigned rounds = 0;

    for (bool swapped = true; swapped; rounds++) {
        swapped = false;
        for (unsigned task = 0; task < placer->step->tasks; task++) {
            unsigned partner = best_partner(placer, task);
            struct span mask = placer->launched[task];

            if (partner == NONE)
                continue;
            placer->launched[task] = placer->launched[partner];
            placer->launched[partner] = mask;
            swapped = true;
        }
    }
    return rounds > 1;
}
