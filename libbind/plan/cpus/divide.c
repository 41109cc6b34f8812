/* Places tasks while cores last. A size is found first, as large as the promises allow; then tasks
 * of that size are dealt to the smallest groups that hold them all. */
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* Returns the end of the fewest grains from `first` that meet a size, or NONE. */
static unsigned share_end(const struct placer *placer, unsigned first, unsigned end,
                          struct size size)
{
    for (unsigned next = first; next < end;) {
        next = group_end(placer, next, end, size.grain);

        struct span taken = {first, next - first};
        if ((size.in_cpus ? cpus_of(placer, taken).count : taken.count) >= size.need)
            return next;
    }
    return NONE;
}

static unsigned count_shares(const struct placer *placer, struct span cores, struct size size)
{
    unsigned count = 0;

    if (!size.in_cpus && size.grain == LEVEL_CORE)
        return cores.count / (size.need ? size.need : 1);
    for (unsigned at = cores.first; (at = share_end(placer, at, span_end(cores), size)) != NONE;)
        count++;
    return count;
}

unsigned count_fitting(const struct placer *placer, struct span cores)
{
    return count_shares(placer, cores, placer->size);
}

/* Returns the cores of task `task` when each task has nearly the same number of grains. */
static struct span even_part(const struct group *grains, unsigned count, unsigned task,
                             unsigned tasks)
{
    unsigned first = grains[task * count / tasks].cores.first;

    return (struct span){first, span_end(grains[(task + 1) * count / tasks - 1].cores) - first};
}

/* Cuts a run of cores evenly, unless that leaves a task short. */
static bool cut_evenly(struct placer *placer, struct span cores, unsigned tasks, struct size size)
{
    unsigned count;
    const struct group *grains = groups_push(placer, cores, size.grain, &count);
    bool enough = true;

    for (unsigned task = 0; enough && task < tasks; task++) {
        struct span part = even_part(grains, count, task, tasks);

        enough = (size.in_cpus ? cpus_of(placer, part) : part).count >= size.need;
    }
    for (unsigned task = 0; enough && task < tasks; task++)
        place_next(placer, cpus_of(placer, even_part(grains, count, task, tasks)));
    groups_pop(placer, count);
    return enough;
}

static void cut(struct placer *placer, struct span cores, unsigned tasks, struct size size)
{
    if (!tasks || (size.stretches && cut_evenly(placer, cores, tasks, size)))
        return;
    for (unsigned first = cores.first, end; tasks--; first = end) {
        end = size.stretches && !tasks ? span_end(cores)
                                       : share_end(placer, first, span_end(cores), size);

        struct span cpus = cpus_of(placer, (struct span){first, end - first});
        place_next(placer, (struct span){cpus.first, size.exact ? size.need : cpus.count});
    }
}

/* Pushes a level's groups and deals the tasks to them. Returns NULL if they do not fit so. */
static struct group *deal_to(struct placer *placer, struct span cores, enum level level,
                             unsigned tasks, struct size size, unsigned *count)
{
    struct group *groups = groups_push(placer, cores, level, count);

    for (unsigned i = 0; i < *count; i++)
        groups[i].room = count_shares(placer, groups[i].cores, size);
    if (deal(groups, *count, tasks, placer->compact))
        return groups;
    groups_pop(placer, *count);
    return NULL;
}

static void cut_along_caches(struct placer *placer, const struct group *group, struct size size)
{
    unsigned count;
    const struct group *caches = size.grain == LEVEL_CORE ? deal_to(placer, group->cores, LEVEL_L3,
                                                                    group->tasks, size, &count)
                                                          : NULL;

    if (!caches) {
        cut(placer, group->cores, group->tasks, size);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        cut(placer, caches[i].cores, caches[i].tasks, size);
    groups_pop(placer, count);
}

/* Returns the most cores that every task can have inside a domain. */
static unsigned share_within_domains(struct placer *placer, struct span cores, unsigned tasks)
{
    struct size one_core = {.need = 1};
    unsigned count;
    unsigned share = NONE;
    const struct group *domains = deal_to(placer, cores, LEVEL_NUMA, tasks, one_core, &count);

    if (!domains)
        return 0;
    for (unsigned i = 0; i < count; i++) {
        if (domains[i].tasks && domains[i].cores.count / domains[i].tasks < share)
            share = domains[i].cores.count / domains[i].tasks;
    }
    groups_pop(placer, count);
    return share;
}

/* Returns the most cores that every task can have in whole domains; 0 if those are too few. */
static unsigned share_of_whole_domains(const struct placer *placer, struct span cores,
                                       unsigned tasks)
{
    unsigned low = 0;

    for (unsigned high = cores.count / tasks; low < high;) {
        struct size size = {.need = (low + high + 1) / 2, .grain = LEVEL_NUMA};

        if (count_shares(placer, cores, size) >= tasks)
            low = size.need;
        else
            high = size.need - 1;
    }
    return low;
}

static struct size largest_size(struct placer *placer, struct span cores, unsigned tasks)
{
    unsigned within = share_within_domains(placer, cores, tasks);
    bool may_span = placer->placement->task_count < placer->domain_count;
    unsigned whole = may_span ? share_of_whole_domains(placer, cores, tasks) : 0;

    if (whole >= within)
        return (struct size){.need = whole, .stretches = true, .grain = LEVEL_NUMA};
    return (struct size){.need = within, .stretches = true};
}

bool divide(struct placer *placer, struct span cores, unsigned tasks)
{
    if (!tasks || tasks > cores.count)
        return !tasks;

    struct size size = placer->size.need ? placer->size : largest_size(placer, cores, tasks);
    for (enum level level = size.grain == LEVEL_CORE ? LEVEL_NUMA : LEVEL_SOCKET;
         level <= LEVEL_NODE; level++) {
        unsigned count;
        const struct group *groups = deal_to(placer, cores, level, tasks, size, &count);

        if (!groups)
            continue;
        for (unsigned i = 0; i < count; i++)
            cut_along_caches(placer, &groups[i], size);
        groups_pop(placer, count);
        return true;
    }
    return false;
}

static int by_size(const void *a, const void *b)
{
    return (int)((const struct group *)a)->cores.count -
           (int)((const struct group *)b)->cores.count;
}

unsigned fair_share(struct placer *placer)
{
    unsigned tasks = placer->placement->task_count;
    unsigned within = share_within_domains(placer, whole_pool(placer), tasks);
    unsigned whole = 0;
    unsigned count;
    struct group *domains = groups_push(placer, whole_pool(placer), LEVEL_NUMA, &count);

    qsort(domains, count, sizeof *domains, by_size);
    for (unsigned i = 0; i < placer->domain_count / tasks; i++)
        whole += domains[i].cores.count;
    groups_pop(placer, count);
    return within > whole ? within : whole;
}
