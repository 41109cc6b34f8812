/* Places equal tasks while cores last. Without a size, their need is the largest that the promises
 * allow. They are distributed over the smallest regions that hold them all: domains, else packages,
 * else the node; and inside each of those over its caches, if they fit so.
 *
 * Three tasks on two domains of 18 cores can have 9 each. Two go to the first domain, and one to
 * the second, where it stretches to all 18.
 *
 * Weakness: where even one task fits in no domain, the bounds of domains are ignored for all. */
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* Returns the end of the fewest grains from `first` that meet a need, or NONE. */
static unsigned share_end(const struct placer *placer, unsigned first, unsigned end,
                          struct need need)
{
    for (unsigned next = first; next < end;) {
        next = region_end(placer, next, end, need.grain);
        if (meets_need(placer, (struct span){first, next - first}, need))
            return next;
    }
    return NONE;
}

static unsigned count_shares(const struct placer *placer, struct span cores, struct need need)
{
    unsigned count = 0;

    if (!need.in_cpus && need.grain == LEVEL_CORE)
        return cores.count / (need.count ? need.count : 1);
    for (unsigned at = cores.first; (at = share_end(placer, at, span_end(cores), need)) != NONE;)
        count++;
    return count;
}

unsigned count_fitting(const struct placer *placer, struct span cores)
{
    return count_shares(placer, cores, placer->need);
}

/* Returns the cores of task `task` when each task has nearly the same number of grains. */
static struct span even_part(struct regions grains, unsigned task, unsigned tasks)
{
    unsigned first = grains.list[task * grains.count / tasks].cores.first;
    unsigned end = span_end(grains.list[(task + 1) * grains.count / tasks - 1].cores);

    return (struct span){first, end - first};
}

/* Divides a run of cores evenly, unless that leaves a task short. */
static bool place_evenly(struct placer *placer, struct span cores, unsigned tasks, struct need need)
{
    struct regions grains = split_cores(placer, cores, need.grain);

    for (unsigned task = 0; task < tasks; task++) {
        if (!meets_need(placer, even_part(grains, task, tasks), need))
            return false;
    }
    for (unsigned task = 0; task < tasks; task++)
        place_next(placer, cpus_of(placer, even_part(grains, task, tasks)));
    return true;
}

static void place_in_turn(struct placer *placer, struct span cores, unsigned tasks,
                          struct need need)
{
    if (!tasks || (need.stretches && place_evenly(placer, cores, tasks, need)))
        return;
    for (unsigned first = cores.first, end; tasks--; first = end) {
        end = need.stretches && !tasks ? span_end(cores)
                                       : share_end(placer, first, span_end(cores), need);
        place_next(placer, mask_on(placer, (struct span){first, end - first}, need));
    }
}

/* Distributes the tasks over a level's regions. Returns no regions if they do not fit so. */
static struct regions distribute_over(const struct placer *placer, struct span cores,
                                      enum level level, unsigned tasks, struct need need)
{
    struct regions regions = split_cores(placer, cores, level);

    for (unsigned i = 0; i < regions.count; i++)
        regions.list[i].room = count_shares(placer, regions.list[i].cores, need);
    if (!distribute_over_packages(placer, regions, tasks, placer->compact))
        regions.count = 0;
    return regions;
}

static void place_along_caches(struct placer *placer, const struct region *region, struct need need)
{
    struct regions caches = {0};

    if (need.grain == LEVEL_CORE)
        caches = distribute_over(placer, region->cores, LEVEL_L3, region->tasks, need);
    if (!caches.count)
        place_in_turn(placer, region->cores, region->tasks, need);
    for (unsigned i = 0; i < caches.count; i++)
        place_in_turn(placer, caches.list[i].cores, caches.list[i].tasks, need);
}

/* Returns the most cores that every task can have inside a domain. The cores hold all the tasks. */
static unsigned share_within_domains(const struct placer *placer, struct span cores, unsigned tasks)
{
    struct need one_core = {.count = 1};
    struct regions domains = distribute_over(placer, cores, LEVEL_NUMA, tasks, one_core);
    unsigned share = NONE;

    for (unsigned i = 0; i < domains.count; i++) {
        if (domains.list[i].tasks)
            share = least_of(share, domains.list[i].cores.count / domains.list[i].tasks);
    }
    return share;
}

/* Returns the most cores that every task can have in whole domains; 0 if those are too few. */
static unsigned share_of_whole_domains(const struct placer *placer, struct span cores,
                                       unsigned tasks)
{
    unsigned low = 0;

    for (unsigned high = cores.count / tasks; low < high;) {
        struct need need = {.count = (low + high + 1) / 2, .grain = LEVEL_NUMA};

        if (count_shares(placer, cores, need) >= tasks)
            low = need.count;
        else
            high = need.count - 1;
    }
    return low;
}

static struct need largest_need(const struct placer *placer, struct span cores, unsigned tasks)
{
    unsigned within = share_within_domains(placer, cores, tasks);
    bool may_span = placer->placement->task_count < placer->domain_count;
    unsigned whole = may_span ? share_of_whole_domains(placer, cores, tasks) : 0;

    if (whole >= within)
        return (struct need){.count = whole, .stretches = true, .grain = LEVEL_NUMA};
    return (struct need){.count = within, .stretches = true};
}

bool place_on_own_cores(struct placer *placer, struct span cores, unsigned tasks)
{
    if (!tasks || tasks > cores.count)
        return !tasks;

    struct need need = placer->need.count ? placer->need : largest_need(placer, cores, tasks);
    for (enum level level = need.grain == LEVEL_CORE ? LEVEL_NUMA : LEVEL_SOCKET;
         level <= LEVEL_NODE; level++) {
        struct regions regions = distribute_over(placer, cores, level, tasks, need);

        for (unsigned i = 0; i < regions.count; i++)
            place_along_caches(placer, &regions.list[i], need);
        if (regions.count)
            return true;
    }
    return false;
}

static int by_cores(const void *a, const void *b)
{
    return (int)((const struct region *)a)->cores.count -
           (int)((const struct region *)b)->cores.count;
}

unsigned fair_share(const struct placer *placer)
{
    unsigned tasks = placer->placement->task_count;
    unsigned within = share_within_domains(placer, whole_pool(placer), tasks);
    unsigned whole = 0;
    struct regions domains = split_cores(placer, whole_pool(placer), LEVEL_NUMA);

    qsort(domains.list, domains.count, sizeof *domains.list, by_cores);
    for (unsigned i = 0; i < placer->domain_count / tasks; i++)
        whole += domains.list[i].cores.count;
    return most_of(within, whole);
}
