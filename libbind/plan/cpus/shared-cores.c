/* Places tasks that have to share cores, or hardware threads. */
#include "plan/cpus/placer.h"

/* How deep tasks lie. Every core is filled to `depth`, and some one deeper. */
struct layers {
    unsigned depth;
    bool shares_cpus; /* `depth` counts tasks on each CPU, not on each core */
};

/* Counts the tasks on a run of cores that is filled to a depth. */
static unsigned count_held(const struct placer *placer, struct span cores, unsigned depth,
                           bool shares_cpus)
{
    unsigned held = 0;

    if (shares_cpus)
        return depth * cpus_of(placer, cores).count;
    for (unsigned i = cores.first; i < span_end(cores); i++)
        held += least_of(placer->cores[i].cpus.count, depth);
    return held;
}

/* Pushes a level's regions, with the tasks of `parent` distributed. */
static const struct region *distribute_down(struct placer *placer, const struct region *parent,
                                            enum level level, struct layers layers, unsigned *count)
{
    struct region *regions = regions_push(placer, parent->cores, level, count);

    for (unsigned i = 0; i < *count; i++) {
        regions[i].tasks = count_held(placer, regions[i].cores, layers.depth, layers.shares_cpus);
        regions[i].room =
            count_held(placer, regions[i].cores, layers.depth + 1, layers.shares_cpus);
    }
    distribute_over_packages(placer, regions, *count, parent->tasks, placer->compact);
    return regions;
}

static void share_core(struct placer *placer, struct span cpus, unsigned tasks)
{
    for (unsigned task = 0; task < tasks; task++) {
        unsigned first = task * cpus.count / tasks;
        unsigned end = tasks < cpus.count ? (task + 1) * cpus.count / tasks : first + 1;

        place_next(placer, (struct span){cpus.first + first, end - first});
    }
}

static void overfill_domain(struct placer *placer, const struct region *domain,
                            struct layers layers)
{
    unsigned cache_count;
    const struct region *caches = distribute_down(placer, domain, LEVEL_L3, layers, &cache_count);

    for (unsigned i = 0; i < cache_count; i++) {
        unsigned count;
        const struct region *cores =
            distribute_down(placer, &caches[i], LEVEL_CORE, layers, &count);

        for (unsigned j = 0; j < count; j++)
            share_core(placer, cpus_of(placer, cores[j].cores), cores[j].tasks);
        regions_pop(placer, count);
    }
    regions_pop(placer, cache_count);
}

void place_in_layers(struct placer *placer)
{
    struct region all = {.cores = whole_pool(placer), .tasks = placer->placement->task_count};
    struct layers layers = {all.tasks / placer->placement->usable_cpus, true};
    unsigned count;

    if (!layers.depth) {
        layers = (struct layers){1, false};
        while (count_held(placer, all.cores, layers.depth + 1, false) < all.tasks)
            layers.depth++;
    }

    const struct region *domains = distribute_down(placer, &all, LEVEL_NUMA, layers, &count);
    for (unsigned i = 0; i < count; i++)
        overfill_domain(placer, &domains[i], layers);
    regions_pop(placer, count);
}

/* Gives out the CPUs in a row, whatever their cores. */
static bool place_in_rows(struct placer *placer)
{
    unsigned need = placer->need.count;
    bool fits = false;

    for (enum level level = LEVEL_NUMA; !fits && level <= LEVEL_NODE; level++) {
        unsigned count;
        struct region *regions = regions_push(placer, whole_pool(placer), level, &count);

        for (unsigned i = 0; i < count; i++)
            regions[i].room = cpus_of(placer, regions[i].cores).count / need;
        fits = distribute_over_packages(placer, regions, count, placer->placement->task_count,
                                        placer->compact);
        for (unsigned i = 0; i < count; i++) {
            unsigned first = cpus_of(placer, regions[i].cores).first;

            for (unsigned task = 0; task < regions[i].tasks; task++)
                place_next(placer, (struct span){first + task * need, need});
        }
        regions_pop(placer, count);
    }
    return fits;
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
