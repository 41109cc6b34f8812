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

unsigned count_fitting(const struct placer *placer, struct span cores, struct need need)
{
    unsigned count = 0;

    if (need.in_rows)
        return cpus_of(placer, cores).count / need.count;
    if (!need.in_cpus && need.grain == LEVEL_CORE)
        return cores.count / (need.count ? need.count : 1);
    for (unsigned at = cores.first; (at = share_end(placer, at, span_end(cores), need)) != NONE;)
        count++;
    return count;
}

unsigned find_room(const struct placer *placer, struct regions regions, struct need need)
{
    unsigned room = 0;

    for (unsigned i = 0; i < regions.count; i++) {
        regions.list[i].room = count_fitting(placer, regions.list[i].cores, need);
        room += regions.list[i].room;
    }
    return room;
}

struct regions regions_to_hold(const struct placer *placer, struct span cores, unsigned tasks,
                               struct need need)
{
    for (enum level level = need.grain == LEVEL_CORE ? LEVEL_NUMA : LEVEL_SOCKET;
         level <= LEVEL_NODE; level++) {
        struct regions regions = split_cores(placer, cores, level);

        if (find_room(placer, regions, need) >= tasks)
            return regions;
    }
    return (struct regions){0};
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

/* Returns false, placing none, if the region's tasks do not fit inside its caches. */
static bool place_along_caches(struct placer *placer, const struct region *region, struct need need)
{
    struct regions caches = split_cores(placer, region->cores, LEVEL_L3);

    find_room(placer, caches, need);
    if (!distribute_over_packages(placer, caches, region->tasks, placer->compact))
        return false;
    for (unsigned i = 0; i < caches.count; i++)
        place_in_turn(placer, caches.list[i].cores, caches.list[i].tasks, need);
    return true;
}

/* Returns the most cores that every task can have inside a domain. Each can have at least one. */
static unsigned share_within_domains(const struct placer *placer, struct span cores, unsigned tasks)
{
    struct regions domains = regions_to_hold(placer, cores, tasks, (struct need){.count = 1});
    unsigned share = NONE;

    distribute_over_packages(placer, domains, tasks, placer->compact);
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

        if (count_fitting(placer, cores, need) >= tasks)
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
    struct regions regions = regions_to_hold(placer, cores, tasks, need);
    if (!distribute_over_packages(placer, regions, tasks, placer->compact))
        return false;
    for (const struct region *at = regions.list; at < regions.list + regions.count; at++) {
        if (need.grain != LEVEL_CORE || !place_along_caches(placer, at, need))
            place_in_turn(placer, at->cores, at->tasks, need);
    }
    return true;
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
