/* Moves equal tasks onto the cores beside their GPUs or, where those are too few, towards them. */
#include "base/error.h"
#include "plan/cpus/gpu-placer.h"

#include <stdlib.h>

/* Splits the pool wherever the cores beside a GPU with a quota begin or end. Where one GPU's cores
 * enclose another's, it splits at domains too, so that their tasks can go round each other. */
static struct region *push_gpu_regions(const struct gpu_placer *gpus, unsigned *count)
{
    struct placer *placer = gpus->placer;
    struct region *regions = placer->stack + placer->stack_used;
    struct set bounds = {0};
    struct span last = {0};
    enum level level = LEVEL_NODE;

    for (const struct pool_gpu *at = gpus->list; at < gpus->list + gpus->count; at++) {
        if (!at->quota)
            continue;
        if (span_meets(last, at->near) && last.count != at->near.count)
            level = LEVEL_NUMA;
        last = at->near;
        set_add(&bounds, last.first);
        set_add(&bounds, span_end(last) % placer->core_count);
    }
    *count = 0;
    for (unsigned first = 0, end; first < placer->core_count; first = end) {
        unsigned pieces;

        end = first + 1;
        while (end < placer->core_count && !set_has(&bounds, end))
            end++;
        regions_push(placer, (struct span){first, end - first}, level, &pieces);
        *count += pieces;
    }
    return regions;
}

static bool distribute_quota(struct region *regions, unsigned count, struct span near,
                             unsigned tasks)
{
    unsigned first = 0;
    unsigned end;

    while (first < count && !span_within(regions[first].cores, near))
        first++;
    for (end = first; end < count && span_within(regions[end].cores, near); end++)
        tasks += regions[end].tasks;
    return distribute_tasks(regions + first, end - first, tasks, false);
}

bool place_beside_gpus(const struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;
    unsigned count;
    struct region *regions = push_gpu_regions(gpus, &count);
    bool fits = true;

    for (unsigned i = 0; i < count; i++)
        regions[i].room = count_fitting(placer, regions[i].cores);
    for (const struct pool_gpu *at = gpus->list; at < gpus->list + gpus->count; at++)
        fits = fits && (!at->quota || distribute_quota(regions, count, at->near, at->quota));
    placer->placed = 0;
    for (unsigned i = 0; fits && i < count; i++)
        fits = place_on_own_cores(placer, regions[i].cores, regions[i].tasks);
    regions_pop(placer, count);
    return fits;
}

/* Adds a task to the nearest region that has room, and returns the core at which it would open.
 * With `beside` only a region beside the GPU will do, and NONE says that none has room. */
static unsigned enter_region(const struct gpu_placer *gpus, struct region *regions, unsigned count,
                             unsigned gpu, bool beside)
{
    unsigned near = gpus->list[gpu].near.first;
    struct region *best = NULL;
    unsigned least = beside ? 1 : NONE;

    for (struct region *region = regions; region < regions + count; region++) {
        unsigned distance =
            region->tasks < region->room
                ? gpu_distance(gpus, node_cores_of(gpus->placer, region->cores), gpu)
                : NONE;

        if (distance < least || (best && distance == least && region->tasks < best->tasks)) {
            best = region;
            least = distance;
        }
    }
    if (!best)
        return NONE;
    best->tasks++;
    return span_holds(best->cores, near) ? near : best->cores.first;
}

/* Fills `starts`, in ascending order. Tasks that can be beside their GPUs choose first. */
static void choose_starts(const struct gpu_placer *gpus, struct region *regions, unsigned count,
                          unsigned *starts)
{
    for (unsigned task = 0; task < gpus->tasks; task++)
        starts[task] = NONE;
    for (unsigned pass = 0; pass < 2; pass++) {
        unsigned *start = starts;

        for (unsigned i = 0; i < gpus->count; i++) {
            for (unsigned task = 0; task < gpus->list[i].quota; task++, start++) {
                if (*start == NONE)
                    *start = enter_region(gpus, regions, count, i, pass == 0);
            }
        }
    }
    sort_numbers(starts, gpus->tasks);
}

/* Places a region's tasks, each as close to its start as the others and the region's end allow. */
static void place_near_starts(struct placer *placer, const struct region *region, unsigned *starts)
{
    for (unsigned task = region->tasks, end = span_end(region->cores); task-- > 0;) {
        unsigned latest = end - 1;

        while (!meets_need(placer, (struct span){latest, end - latest}, placer->need))
            latest--;
        starts[task] = least_of(latest, starts[task]);
        end = latest;
    }
    for (unsigned task = 0, end = region->cores.first; task < region->tasks; task++) {
        struct span cores = {most_of(starts[task], end), 1};

        while (!meets_need(placer, cores, placer->need))
            cores.count++;
        place_next(placer, mask_on(placer, cores, placer->need));
        end = span_end(cores);
    }
}

int place_towards_gpus(const struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placer *placer = gpus->placer;
    unsigned *starts = calloc(placer->placement->task_count, sizeof *starts);

    if (!starts)
        return fail_memory(error);
    placer->placed = 0;
    for (enum level level = LEVEL_NUMA; !placer->placed && level <= LEVEL_NODE; level++) {
        unsigned count;
        unsigned room = 0;
        struct region *regions = regions_push(placer, whole_pool(placer), level, &count);

        for (unsigned i = 0; i < count; i++) {
            regions[i].room = count_fitting(placer, regions[i].cores);
            room += regions[i].room;
        }
        if (room >= placer->placement->task_count)
            choose_starts(gpus, regions, count, starts);
        for (unsigned i = 0; i < count; i++)
            place_near_starts(placer, &regions[i], starts + placer->placed);
        regions_pop(placer, count);
    }
    free(starts);
    return 0;
}
