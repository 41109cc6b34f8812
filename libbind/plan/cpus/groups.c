/* Cuts the pool into groups, and deals tasks to them by highest averages (D'Hondt). That method
 * makes the smallest share of cores as large, and the fullest group as empty, as can be. */
#include "plan/cpus/placer.h"

#include <stdint.h>

struct span cpus_of(const struct placer *placer, struct span cores)
{
    unsigned first = placer->cores[cores.first].cpus.first;

    return (struct span){first, span_end(placer->cores[span_end(cores) - 1].cpus) - first};
}

unsigned group_end(const struct placer *placer, unsigned first, unsigned end, enum level level)
{
    const struct libbind_node *node = placer->placement->node;
    unsigned next = first + 1;

    if (level == LEVEL_CORE)
        return next;

    unsigned key = level_key(node, placer->cores[first].core, level);
    while (next < end && level_key(node, placer->cores[next].core, level) == key)
        next++;
    return next;
}

struct group *groups_push(struct placer *placer, struct span cores, enum level level,
                          unsigned *count)
{
    struct group *groups = placer->stack + placer->stack_used;

    *count = 0;
    for (unsigned first = cores.first, end; first < span_end(cores); first = end) {
        end = group_end(placer, first, span_end(cores), level);
        groups[(*count)++] = (struct group){.cores = {first, end - first}};
    }
    placer->stack_used += *count;
    return groups;
}

void groups_pop(struct placer *placer, unsigned count)
{
    placer->stack_used -= count;
}

static bool comes_first(const struct group *groups, unsigned a, unsigned b, bool fill)
{
    uint64_t load_a = (uint64_t)(groups[a].tasks + 1) * groups[b].cores.count;
    uint64_t load_b = (uint64_t)(groups[b].tasks + 1) * groups[a].cores.count;

    return fill || load_a == load_b ? a < b : load_a < load_b;
}

static void sift_down(struct group *groups, unsigned size, unsigned at, bool fill)
{
    unsigned moving = groups[at].heap;

    for (unsigned child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size &&
            comes_first(groups, groups[child + 1].heap, groups[child].heap, fill))
            child++;
        if (!comes_first(groups, groups[child].heap, moving, fill))
            break;
        groups[at].heap = groups[child].heap;
    }
    groups[at].heap = moving;
}

bool deal(struct group *groups, unsigned count, unsigned total, bool fill)
{
    unsigned held = 0;
    unsigned room = 0;
    unsigned size = 0;

    for (unsigned i = 0; i < count; i++) {
        held += groups[i].tasks;
        room += groups[i].room;
        if (groups[i].tasks < groups[i].room)
            groups[size++].heap = i;
    }
    if (room < total)
        return false;
    for (unsigned i = size / 2; held < total && i-- > 0;)
        sift_down(groups, size, i, fill);
    for (; held < total; held++) {
        struct group *next = &groups[groups[0].heap];

        if (++next->tasks == next->room)
            groups[0].heap = groups[--size].heap;
        sift_down(groups, size, 0, fill);
    }
    return true;
}

void place_next(struct placer *placer, struct span cpus)
{
    struct placement *placement = placer->placement;
    unsigned first = placement->node->cpus[placement->cpus[cpus.first]].core;
    unsigned last = placement->node->cpus[placement->cpus[span_end(cpus) - 1]].core;

    placement->tasks[placer->placed++] =
        (struct task){.cpus = cpus, .own_cpus = cpus, .cores = {first, last - first + 1}};
}
