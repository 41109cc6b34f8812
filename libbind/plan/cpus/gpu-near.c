/* Moves equal tasks onto the cores beside their GPUs or, where those are too few, towards them. */
#include "plan/cpus/gpu-placer.h"

/* Splits the pool wherever the cores beside a GPU with a quota begin or end. Where one GPU's cores
 * enclose another's, it splits at domains too, so that their tasks can go round each other. */
static struct regions split_at_gpus(const struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;
    struct regions regions = empty_list(placer, LIST_BESIDE_GPUS);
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
    for (unsigned first = 0, end; first < placer->core_count; first = end) {
        end = least_of(set_next(&bounds, first + 1), placer->core_count);
        add_regions(placer, (struct span){first, end - first}, level, &regions);
    }
    return regions;
}

static bool distribute_quota(struct regions regions, struct span near, unsigned tasks)
{
    unsigned first = 0;
    unsigned end;

    while (first < regions.count && !span_within(regions.list[first].cores, near))
        first++;
    for (end = first; end < regions.count && span_within(regions.list[end].cores, near); end++)
        tasks += regions.list[end].tasks;
    return distribute_tasks(regions.list + first, end - first, tasks, false);
}

bool place_beside_gpus(const struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;
    struct regions regions = split_at_gpus(gpus);
    bool fits = true;

    find_room(placer, regions, placer->need);
    for (const struct pool_gpu *at = gpus->list; at < gpus->list + gpus->count; at++)
        fits = fits && (!at->quota || distribute_quota(regions, at->near, at->quota));
    placer->placed = 0;
    for (unsigned i = 0; fits && i < regions.count; i++)
        fits = place_on_own_cores(placer, regions.list[i].cores, regions.list[i].tasks);
    return fits;
}

/* Adds a task to the nearest region that has room, and returns the core at which it would open.
 * With `beside` only a region beside the GPU will do, and NONE says that none has room. */
static unsigned enter_region(const struct gpu_placer *gpus, struct regions regions, unsigned gpu,
                             bool beside)
{
    unsigned near = gpus->list[gpu].near.first;
    struct region *best = NULL;
    unsigned least = beside ? 1 : NONE;

    for (struct region *region = regions.list; region < regions.list + regions.count; region++) {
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
static void choose_starts(const struct gpu_placer *gpus, struct regions regions, unsigned *starts)
{
    for (unsigned task = 0; task < gpus->tasks; task++)
        starts[task] = NONE;
    for (unsigned pass = 0; pass < 2; pass++) {
        unsigned *start = starts;

        for (unsigned i = 0; i < gpus->count; i++) {
            for (unsigned task = 0; task < gpus->list[i].quota; task++, start++) {
                if (*start == NONE)
                    *start = enter_region(gpus, regions, i, pass == 0);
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

bool place_towards_gpus(const struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;
    struct regions regions = regions_to_hold(placer, whole_pool(placer), gpus->tasks, placer->need);
    unsigned *starts = gpus->per_task; /* the last match means nothing once the tasks move */

    if (!regions.count)
        return false;
    choose_starts(gpus, regions, starts);
    placer->placed = 0;
    for (unsigned i = 0; i < regions.count; i++)
        place_near_starts(placer, &regions.list[i], starts + placer->placed);
    return true;
}
