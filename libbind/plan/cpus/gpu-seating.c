/* Decides how many tasks are to run beside each GPU. */
#include "base/error.h"
#include "plan/cpus/gpu-placer.h"

#include <stdlib.h>

/* Returns the first core of the pool at or after one of the node's. */
static unsigned pool_core_from(const struct placer *placer, unsigned core)
{
    unsigned low = 0;

    for (unsigned high = placer->core_count; low < high;) {
        unsigned middle = (low + high) / 2;

        if (placer->cores[middle].core < core)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_seating(struct gpu_placer *gpus, unsigned gpu)
{
    const struct placer *placer = gpus->placer;
    const struct placement *placement = placer->placement;
    bool anywhere = gpu == NONE || !task_mask_known(placement, &placement->tasks[0]);
    struct span local = anywhere ? (struct span){0, placement->node->core_count}
                                 : placement->node->gpus[gpu].slot.cores;
    unsigned first = pool_core_from(placer, local.first);
    unsigned end = pool_core_from(placer, span_end(local));
    struct seating seating = {.gpu = gpu, .local = local, .near = {first, end - first}};

    if (first < end) {
        seating.reach.first = placer->cores[first].core;
        seating.reach.count = placer->cores[end - 1].core + 1 - seating.reach.first;
    }
    gpus->seatings.list[gpus->seatings.count++] = seating;
}

static int by_position(const void *first, const void *second)
{
    const struct seating *a = first;
    const struct seating *b = second;

    if (span_end(a->near) != span_end(b->near))
        return span_end(a->near) < span_end(b->near) ? -1 : 1;
    if (a->near.count != b->near.count)
        return a->near.count < b->near.count ? -1 : 1;
    return (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

static void sort_seatings(struct gpu_placer *gpus)
{
    qsort(gpus->seatings.list, gpus->seatings.count, sizeof(struct seating), by_position);
}

/* Adds up to `spare` seats to the regions that have more tasks on their cores than seats. */
static void seat_where_placed(const struct placer *placer, struct group *regions, unsigned count,
                              unsigned spare)
{
    const struct placement *placement = placer->placement;

    for (struct group *region = regions; spare && region < regions + count; region++) {
        unsigned there = 0;

        if (!region->cores.count)
            continue;

        unsigned first = placer->cores[region->cores.first].core;
        unsigned last = placer->cores[span_end(region->cores) - 1].core;
        for (unsigned task = 0; task < placement->task_count; task++)
            there +=
                span_meets(placement->tasks[task].cores, (struct span){first, last - first + 1});
        for (; spare && region->tasks < there && region->tasks < region->room; spare--)
            region->tasks++;
    }
}

/* Seats the tasks evenly at the first GPU of each bundle. Those left over go where the cores are
 * emptiest. */
static int seat_evenly(struct gpu_placer *gpus, struct libbind_error **error)
{
    struct seatings *seatings = &gpus->seatings;
    unsigned tasks = gpus->placer->placement->task_count;
    unsigned bundles = gpus->extra ? tasks : seatings->count / gpus->each;
    struct group *regions = calloc(seatings->count, sizeof *regions);
    unsigned count = 0;

    if (!regions)
        return fail_memory(error);
    for (unsigned i = 0; i < bundles; i++)
        seatings->list[gpus->extra ? i * seatings->count / tasks : i * gpus->each].seats = 1;
    for (unsigned i = 0; i < seatings->count; count++) {
        regions[count].cores = seatings->list[i].near;
        for (unsigned end = region_end(seatings, i); i < end; i++) {
            regions[count].tasks += seatings->list[i].seats * (tasks / bundles);
            regions[count].room += seatings->list[i].seats * (tasks / bundles + 1);
        }
    }
    if (!tasks_can_move(gpus->placer))
        seat_where_placed(gpus->placer, regions, count, tasks % bundles);
    deal(regions, count, tasks, false);
    for (unsigned i = 0, region = 0; i < seatings->count; region++) {
        unsigned heads = regions[region].room / (tasks / bundles + 1);
        unsigned left = regions[region].tasks;

        for (unsigned end = region_end(seatings, i); i < end; i++) {
            if (!seatings->list[i].seats || !heads)
                continue;
            seatings->list[i].seats = (left + heads - 1) / heads;
            left -= seatings->list[i].seats;
            heads--;
        }
    }
    free(regions);
    return 0;
}

static struct span cover(struct span a, struct span b)
{
    unsigned first = a.first < b.first ? a.first : b.first;
    unsigned end = span_end(a) > span_end(b) ? span_end(a) : span_end(b);

    return !a.count ? b : !b.count ? a : (struct span){first, end - first};
}

/* Lets the tasks that share a bundle run beside any of its GPUs. */
static void widen_bundles(struct gpu_placer *gpus)
{
    struct seating *list = gpus->seatings.list;

    for (unsigned i = 0; i < gpus->seatings.count; i++) {
        struct seating *head = &list[i - i % gpus->each];

        head->near = cover(head->near, list[i].near);
        head->reach = cover(head->reach, list[i].reach);
    }
}

static int seat_by_count(struct gpu_placer *gpus, struct libbind_error **error)
{
    const struct placement *placement = gpus->placer->placement;
    unsigned count = gpus->placer->step_gpus->count;
    unsigned tasks = placement->task_count;

    if (gpus->placer->step_gpus->mode == GPU_COUNT) {
        gpus->each =
            gpus->placer->step_gpus->per_task < count ? gpus->placer->step_gpus->per_task : count;
    } else {
        gpus->each = tasks < count ? count / tasks : 1;
        gpus->extra = tasks < count ? count % tasks : 0;
    }
    gpus->holding = tasks * gpus->each <= count ? HOLD_OWN : HOLD_SHARED;
    for (unsigned i = 0; i < count; i++)
        add_seating(gpus, gpus->placer->step_gpus->list[i]);
    sort_seatings(gpus);
    if (seat_evenly(gpus, error) < 0)
        return -1;
    if (gpus->holding == HOLD_SHARED)
        widen_bundles(gpus);
    return 0;
}

/* Fills placement.gpus and `fixed` from the launcher's lists, or for gpu=all. */
static void fix_gpus(struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    const struct task_lists *lists = &gpus->placer->step_gpus->task_gpus;

    for (unsigned i = 0; i < (lists->spans ? lists->count : gpus->placer->step_gpus->count); i++)
        placement->gpus[i] = lists->spans ? lists->numbers[i] : gpus->placer->step_gpus->list[i];
    for (unsigned task = 0, turn = 0; task < placement->task_count; task++) {
        struct span list = lists->spans ? bound_gpus(gpus->placer, task) : (struct span){turn, 1};

        turn = turn + 1 < gpus->placer->step_gpus->count ? turn + 1 : 0;
        gpus->fixed[task] = list;
    }
}

static int seat_as_fixed(struct gpu_placer *gpus, struct libbind_error **error)
{
    const struct placement *placement = gpus->placer->placement;
    unsigned none = placement->node->gpu_count;
    unsigned *seating_of = gpus->per_gpu;

    gpus->holding = HOLD_FIXED;
    gpus->fixed = calloc(placement->task_count, sizeof *gpus->fixed);
    gpus->wanted = calloc(placement->task_count, sizeof *gpus->wanted);
    if (!gpus->fixed || !gpus->wanted)
        return fail_memory(error);
    fix_gpus(gpus);
    for (unsigned gpu = 0; gpu <= none; gpu++)
        add_seating(gpus, gpu == none ? NONE : gpu);
    sort_seatings(gpus);
    for (unsigned i = 0; i <= none; i++)
        seating_of[gpus->seatings.list[i].gpu == NONE ? none : gpus->seatings.list[i].gpu] = i;
    for (unsigned task = 0; task < placement->task_count; task++) {
        struct seating *seatings = gpus->seatings.list;
        struct span list = gpus->placer->step_gpus->task_gpus.spans ? own_gpus(gpus->placer, task)
                                                                    : gpus->fixed[task];
        unsigned emptiest = seating_of[list.count ? placement->gpus[list.first] : none];

        for (unsigned i = list.first; i < span_end(list); i++) {
            if (seatings[seating_of[placement->gpus[i]]].seats < seatings[emptiest].seats)
                emptiest = seating_of[placement->gpus[i]];
        }
        gpus->wanted[task] = emptiest;
        seatings[emptiest].seats++;
    }
    return 0;
}

bool gpus_are_fixed(const struct placer *placer)
{
    enum gpu_mode asked = placer->policy->gpu;

    if (placer->step_gpus->task_gpus.spans || placer->step_gpus->mode == GPU_ALL)
        return true;
    /* Where the user's list stands in place of gpu=, every task sees all of it, as under gpu=all.
     * Fewer tasks than GPUs that were to divide them may take any. */
    return placer->step_gpus->mode == GPU_KEEP && asked != GPU_KEEP && !placer->step->keep_gpus &&
           (asked == GPU_ALL || placer->placement->task_count >= placer->step_gpus->count);
}

int seat_tasks(struct gpu_placer *gpus, struct libbind_error **error)
{
    return gpus_are_fixed(gpus->placer) ? seat_as_fixed(gpus, error) : seat_by_count(gpus, error);
}
