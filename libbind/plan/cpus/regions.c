/* Splits the pool into regions, and distributes equal tasks over them by highest averages
 * (D'Hondt): each task goes where it leaves the fewest tasks for each core. That makes the smallest
 * share of cores as large, and the fullest region as empty, as can be.
 *
 * Over regions of 8 and 4 cores, four tasks go to the first (1/8), the first (2/8, a tie), the
 * second (1/4) and the first (3/8). The last ties go to the packages with the fewest tasks, so
 * that 8 tasks on two packages of three equal domains split 4 and 4. */
#include "plan/cpus/placer.h"

struct span cpus_of(const struct placer *placer, struct span cores)
{
    unsigned first = placer->cores[cores.first].cpus.first;

    return (struct span){first, span_end(placer->cores[span_end(cores) - 1].cpus) - first};
}

struct span node_cores_of(const struct placer *placer, struct span cores)
{
    unsigned first = placer->cores[cores.first].core;

    return (struct span){first, placer->cores[span_end(cores) - 1].core + 1 - first};
}

unsigned region_end(const struct placer *placer, unsigned first, unsigned end, enum level level)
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

void add_regions(const struct placer *placer, struct span cores, enum level level,
                 struct regions *regions)
{
    for (unsigned first = cores.first, end; first < span_end(cores); first = end) {
        end = region_end(placer, first, span_end(cores), level);
        regions->list[regions->count++] = (struct region){.cores = {first, end - first}};
    }
}

struct regions split_cores(const struct placer *placer, struct span cores, enum level level)
{
    struct regions regions = empty_list(placer, level);

    add_regions(placer, cores, level, &regions);
    return regions;
}

static bool comes_first(const struct region *regions, unsigned a, unsigned b, bool fill)
{
    uint64_t load_a = (uint64_t)(regions[a].tasks + 1) * regions[b].cores.count;
    uint64_t load_b = (uint64_t)(regions[b].tasks + 1) * regions[a].cores.count;

    return fill || load_a == load_b ? a < b : load_a < load_b;
}

static void sift_down(struct region *regions, unsigned length, unsigned at, bool fill)
{
    unsigned moving = regions[at].heap;

    for (unsigned child; (child = 2 * at + 1) < length; at = child) {
        if (child + 1 < length &&
            comes_first(regions, regions[child + 1].heap, regions[child].heap, fill))
            child++;
        if (!comes_first(regions, regions[child].heap, moving, fill))
            break;
        regions[at].heap = regions[child].heap;
    }
    regions[at].heap = moving;
}

bool distribute_tasks(struct region *regions, unsigned count, unsigned total, bool fill)
{
    unsigned held = 0;
    unsigned room = 0;
    unsigned length = 0;

    for (unsigned i = 0; i < count; i++) {
        held += regions[i].tasks;
        room += regions[i].room;
        if (regions[i].tasks < regions[i].room)
            regions[length++].heap = i;
    }
    if (room < total)
        return false;
    for (unsigned i = length / 2; held < total && i-- > 0;)
        sift_down(regions, length, i, fill);
    for (; held < total; held++) {
        struct region *next = &regions[regions[0].heap];

        if (++next->tasks == next->room)
            regions[0].heap = regions[--length].heap;
        sift_down(regions, length, 0, fill);
    }
    return true;
}

unsigned package_end(const struct placer *placer, struct regions regions, unsigned first)
{
    unsigned package = NONE;

    for (; first < regions.count; first++) {
        if (!regions.list[first].cores.count)
            continue;

        unsigned core = placer->cores[regions.list[first].cores.first].core;
        if (package != NONE && package != placer->node->cores[core].package)
            break;
        package = placer->node->cores[core].package;
    }
    return first;
}

/* Takes back the last tasks that were added, which tied, and leaves room only where they could as
 * well have gone. */
static void reopen_ties(struct region *regions, unsigned count)
{
    uint64_t tasks = 0;
    uint64_t cores = 1;

    for (const struct region *at = regions; at < regions + count; at++) {
        if (at->tasks > at->least && at->tasks * cores > tasks * at->cores.count) {
            tasks = at->tasks;
            cores = at->cores.count;
        }
    }
    for (struct region *at = regions; at < regions + count; at++) {
        at->tasks -= at->tasks > at->least && at->tasks * cores == tasks * at->cores.count;

        bool ties = (at->tasks + 1) * cores == tasks * at->cores.count;
        at->room = least_of(at->room, at->tasks + ties);
    }
}

bool distribute_over_packages(const struct placer *placer, struct regions regions, unsigned total,
                              bool fill)
{
    struct region *packages = empty_list(placer, LIST_OF_TIES).list;
    unsigned used = 0;

    for (unsigned i = 0; i < regions.count; i++)
        regions.list[i].least = regions.list[i].tasks;
    if (!distribute_tasks(regions.list, regions.count, total, fill))
        return false;
    if (fill || package_end(placer, regions, 0) == regions.count)
        return true;
    reopen_ties(regions.list, regions.count);
    for (unsigned i = 0; i < regions.count; used++) {
        packages[used] = (struct region){.cores.count = 1}; /* they weigh the same */
        for (unsigned end = package_end(placer, regions, i); i < end; i++) {
            packages[used].tasks += regions.list[i].tasks;
            packages[used].room += regions.list[i].room;
        }
    }
    distribute_tasks(packages, used, total, false);
    for (unsigned first = 0, end; first < regions.count; first = end, packages++) {
        end = package_end(placer, regions, first);
        distribute_tasks(regions.list + first, end - first, packages->tasks, false);
    }
    return true;
}

void place_task(struct placer *placer, unsigned task, struct span cpus)
{
    struct placement *placement = placer->placement;
    unsigned first = placement->node->cpus[placement->cpus[cpus.first]].core;
    unsigned last = placement->node->cpus[placement->cpus[span_end(cpus) - 1]].core;

    placement->tasks[task] =
        (struct task){.cpus = cpus, .own_cpus = cpus, .cores = {first, last - first + 1}};
}
