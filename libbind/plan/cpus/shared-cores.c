/* Places tasks that have to share cores, or hardware threads. */
#include "plan/cpus/placer.h"

/* Counts the tasks on a run of cores that is filled to a depth. Each layer adds a task to every
 * core that has a CPU free or, once none has, to every CPU. Where the widest core has two CPUs, it
 * holds 1, 2, 4 and 6 tasks at depths 1 to 4, and a core with one CPU holds 1, 1, 2 and 3. */
static unsigned count_held(const struct placer *placer, struct span cores, unsigned depth)
{
    unsigned held = 0;

    if (depth >= placer->widest_core)
        return (depth - placer->widest_core + 1) * cpus_of(placer, cores).count;
    for (unsigned i = cores.first; i < span_end(cores); i++)
        held += least_of(placer->cores[i].cpus.count, depth);
    return held;
}

static void share_core(struct placer *placer, struct span cpus, unsigned tasks)
{
    for (unsigned task = 0; task < tasks; task++) {
        unsigned first = task * cpus.count / tasks;
        unsigned end = tasks < cpus.count ? (task + 1) * cpus.count / tasks : first + 1;

        place_next(placer, (struct span){cpus.first + first, end - first});
    }
}

/* Distributes the tasks of `parent` over its regions of a level, and so on down to the cores.
 * Every core is filled to `depth`, and some one deeper. */
static void distribute_down(struct placer *placer, const struct region *parent, enum level level,
                            unsigned depth)
{
    struct regions regions = split_cores(placer, parent->cores, level);

    for (struct region *at = regions.list; at < regions.list + regions.count; at++) {
        at->tasks = count_held(placer, at->cores, depth);
        at->room = count_held(placer, at->cores, depth + 1);
    }
    distribute_over_packages(placer, regions, parent->tasks, placer->compact);
    for (const struct region *at = regions.list; at < regions.list + regions.count; at++) {
        if (level == LEVEL_CORE)
            share_core(placer, cpus_of(placer, at->cores), at->tasks);
        else
            distribute_down(placer, at, level - 1, depth);
    }
}

void place_in_layers(struct placer *placer)
{
    struct region all = {.cores = whole_pool(placer), .tasks = placer->placement->task_count};
    unsigned on_each_cpu = all.tasks / placer->placement->usable_cpus;
    unsigned depth = on_each_cpu ? placer->widest_core + on_each_cpu - 1 : 1;

    while (count_held(placer, all.cores, depth + 1) < all.tasks)
        depth++;
    distribute_down(placer, &all, LEVEL_NUMA, depth);
}

/* Gives out the CPUs in a row, whatever their cores. */
static bool place_in_rows(struct placer *placer)
{
    unsigned tasks = placer->placement->task_count;
    struct need need = {.count = placer->need.count, .in_cpus = true, .in_rows = true};
    struct regions regions = regions_to_hold(placer, whole_pool(placer), tasks, need);

    if (!distribute_over_packages(placer, regions, tasks, placer->compact))
        return false;
    for (unsigned i = 0; i < regions.count; i++) {
        unsigned first = cpus_of(placer, regions.list[i].cores).first;

        for (unsigned task = 0; task < regions.list[i].tasks; task++)
            place_next(placer, (struct span){first + task * need.count, need.count});
    }
    return true;
}

bool place_on_own_cpus(struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned need = placer->need.count;

    if (placement->task_count > placer->core_count) {
        place_in_layers(placer);
        if (smallest_mask(placer, true) >= need) {
            for (unsigned i = 0; i < placement->task_count; i++)
                placement->tasks[i].cpus.count = placement->tasks[i].own_cpus.count = need;
            return true;
        }
        placer->placed = 0;
    }
    return place_in_rows(placer);
}
