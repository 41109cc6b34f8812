/* Places tasks that have to share cores, or hardware threads. */
#include "plan/cpus/placer.h"

/* How deep tasks lie. Every core is filled to `depth`, and some one deeper. */
struct crowding {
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
        held += placer->cores[i].cpus.count < depth ? placer->cores[i].cpus.count : depth;
    return held;
}

/* Pushes a level's groups, with the tasks of `parent` dealt to them. */
static const struct group *deal_down(struct placer *placer, const struct group *parent,
                                     enum level level, struct crowding crowding, unsigned *count)
{
    struct group *groups = groups_push(placer, parent->cores, level, count);

    for (unsigned i = 0; i < *count; i++) {
        groups[i].tasks = count_held(placer, groups[i].cores, crowding.depth, crowding.shares_cpus);
        groups[i].room =
            count_held(placer, groups[i].cores, crowding.depth + 1, crowding.shares_cpus);
    }
    deal(groups, *count, parent->tasks, placer->compact);
    return groups;
}

static void share_core(struct placer *placer, struct span cpus, unsigned tasks)
{
    for (unsigned task = 0; task < tasks; task++) {
        unsigned first = task * cpus.count / tasks;
        unsigned end = tasks < cpus.count ? (task + 1) * cpus.count / tasks : first + 1;

        place_next(placer, (struct span){cpus.first + first, end - first});
    }
}

static void crowd_domain(struct placer *placer, const struct group *domain,
                         struct crowding crowding)
{
    unsigned cache_count;
    const struct group *caches = deal_down(placer, domain, LEVEL_L3, crowding, &cache_count);

    for (unsigned i = 0; i < cache_count; i++) {
        unsigned count;
        const struct group *cores = deal_down(placer, &caches[i], LEVEL_CORE, crowding, &count);

        for (unsigned j = 0; j < count; j++)
            share_core(placer, cpus_of(placer, cores[j].cores), cores[j].tasks);
        groups_pop(placer, count);
    }
    groups_pop(placer, cache_count);
}

void crowd(struct placer *placer)
{
    struct group all = {.cores = whole_pool(placer), .tasks = placer->placement->task_count};
    struct crowding crowding = {all.tasks / placer->placement->usable_cpus, true};
    unsigned count;

    if (!crowding.depth) {
        crowding = (struct crowding){1, false};
        while (count_held(placer, all.cores, crowding.depth + 1, false) < all.tasks)
            crowding.depth++;
    }

    const struct group *domains = deal_down(placer, &all, LEVEL_NUMA, crowding, &count);
    for (unsigned i = 0; i < count; i++)
        crowd_domain(placer, &domains[i], crowding);
    groups_pop(placer, count);
}

bool pack(struct placer *placer)
{
    unsigned need = placer->size.need;
    bool fits = false;

    for (enum level level = LEVEL_NUMA; !fits && level <= LEVEL_NODE; level++) {
        unsigned count;
        struct group *groups = groups_push(placer, whole_pool(placer), level, &count);

        for (unsigned i = 0; i < count; i++)
            groups[i].room = cpus_of(placer, groups[i].cores).count / need;
        fits = deal(groups, count, placer->placement->task_count, placer->compact);
        for (unsigned i = 0; i < count; i++) {
            unsigned first = cpus_of(placer, groups[i].cores).first;

            for (unsigned task = 0; task < groups[i].tasks; task++)
                place_next(placer, (struct span){first + task * need, need});
        }
        groups_pop(placer, count);
    }
    return fits;
}
