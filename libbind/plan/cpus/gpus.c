/* Decides which GPUs each task has, and whether nearness to them is worth the cores it costs. */
#include "base/error.h"
#include "plan/cpus/gpu-placer.h"

#include <stdint.h>
#include <stdlib.h>

/* Matches the GPUs to the tasks where they now are, and returns the sum of their distances. */
static uint64_t match(struct gpu_placer *gpus)
{
    const struct placement *placement = gpus->placer->placement;
    const struct seating *list = gpus->seatings.list;
    uint64_t sum = 0;

    if (gpus->holding != HOLD_OWN) {
        match_seats(placement, &gpus->seatings, gpus->per_task, gpus->per_gpu);
        for (unsigned task = 0; task < placement->task_count; task++)
            sum += seat_distance(placement, task, &list[gpus->per_task[task]]);
        return sum;
    }
    match_owners(placement, &gpus->seatings, gpus->each, gpus->extra, gpus->per_gpu,
                 gpus->per_task);
    for (unsigned i = 0; i < gpus->seatings.count; i++) {
        if (gpus->per_gpu[i] != NONE)
            sum += seat_distance(placement, gpus->per_gpu[i], &list[i]);
    }
    return sum;
}

/* Whether every task, where it now is, can be beside at least one of its GPUs. */
static bool all_reach_a_gpu(struct gpu_placer *gpus)
{
    const struct placement *placement = gpus->placer->placement;
    bool all_near = match(gpus) == 0;
    unsigned reaching = 0;

    if (all_near || gpus->holding != HOLD_OWN)
        return all_near;
    for (unsigned i = 0; i < gpus->seatings.count; i++) {
        unsigned owner = gpus->per_gpu[i];

        if (owner != NONE && gpus->per_task[owner] &&
            !seat_distance(placement, owner, &gpus->seatings.list[i])) {
            gpus->per_task[owner] = 0;
            reaching++;
        }
    }
    return reaching == placement->task_count;
}

/* Returns the fewest cores that come with a task's own GPUs, when those beside each GPU are divided
 * among the GPUs there. A task with several GPUs is seated beside one, and must not lose by it. */
static unsigned cores_with_gpus(struct gpu_placer *gpus)
{
    const struct seatings *seatings = &gpus->seatings;
    unsigned tasks = gpus->placer->placement->task_count;
    unsigned fewest = NONE;

    for (unsigned task = 0; task < tasks; task++)
        gpus->per_task[task] = 0;
    for (unsigned first = 0, end; first < seatings->count; first = end) {
        end = region_end(seatings, first);
        for (unsigned i = first; i < end; i++) {
            if (gpus->per_gpu[i] != NONE)
                gpus->per_task[gpus->per_gpu[i]] += seatings->list[i].near.count / (end - first);
        }
    }
    for (unsigned task = 0; task < tasks; task++)
        fewest = gpus->per_task[task] < fewest ? gpus->per_task[task] : fewest;
    return fewest;
}

/* Places the tasks beside their GPUs, and returns whether that is worth its cost. */
static bool move_beside(struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;

    if (!place_in_seats(placer, &gpus->seatings))
        return false;

    unsigned share = smallest_mask(placer, false);
    unsigned fair = fair_share(placer);
    if (share >= fair || 2 * share < fair)
        return share >= fair;
    if (gpus->holding == HOLD_OWN && (gpus->each > 1 || gpus->extra)) {
        match(gpus);
        if (share < cores_with_gpus(gpus))
            return false;
    }
    note_reason(placer->notes, "gpu-nearness",
                "running beside the GPUs costs cores: %u a task instead of %u", share, fair);
    return true;
}

/* Places tasks that divide the cores. With fewer of them than GPUs, their masks are wide enough
 * that they may reach the GPUs already. */
static int approach_unsized(struct gpu_placer *gpus, struct libbind_error **error)
{
    const struct placement *placement = gpus->placer->placement;

    if ((placement->task_count < gpus->placer->step_gpus->count && all_reach_a_gpu(gpus)) ||
        move_beside(gpus))
        return 0;
    return place_on_cpus(gpus->placer, error);
}

/* Places tasks of a given size, which lose no cores by moving. */
static int approach_sized(struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placer *placer = gpus->placer;
    uint64_t unmoved = match(gpus);

    if (!unmoved && placer->placement->task_count < placer->step_gpus->count)
        return 0;
    if (place_in_seats(placer, &gpus->seatings) && match(gpus) <= unmoved)
        return 0;
    if (place_towards_seats(placer, &gpus->seatings, error) < 0)
        return -1;
    return placer->placed && match(gpus) < unmoved ? 0 : place_on_cpus(placer, error);
}

/* Writes the last match into the plan. */
static void record_own(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    unsigned used = 0;

    for (unsigned task = 0; task < placement->task_count; task++) {
        unsigned first = used;

        for (unsigned i = 0; i < gpus->seatings.count; i++) {
            if (gpus->per_gpu[i] == task)
                placement->gpus[used++] = gpus->seatings.list[i].gpu;
        }
        sort_numbers(placement->gpus + first, used - first);
        placement->tasks[task].gpus = (struct span){first, used - first};
    }
}

static void record_shared(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;

    for (unsigned i = 0; i < gpus->seatings.count; i++)
        placement->gpus[i] = gpus->seatings.list[i].gpu;
    for (unsigned i = 0; i + gpus->each <= gpus->seatings.count; i += gpus->each)
        sort_numbers(placement->gpus + i, gpus->each);
    for (unsigned task = 0; task < placement->task_count; task++)
        placement->tasks[task].gpus = (struct span){gpus->per_task[task], gpus->each};
}

static int record_fixed(const struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placement *placement = gpus->placer->placement;

    if (!placement->keeps_cpus &&
        renumber(placement, gpus->per_task, gpus->seatings.count, gpus->wanted, error) < 0)
        return -1;
    for (unsigned task = 0; task < placement->task_count; task++)
        gpus->placer->numbered |= gpus->seatings.list[gpus->wanted[task]].gpu != NONE;
    for (unsigned task = 0; task < placement->task_count; task++)
        placement->tasks[task].gpus = gpus->fixed[task];
    return 0;
}

static int seat_and_match(struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placer *placer = gpus->placer;

    if (seat_tasks(gpus, error) < 0)
        return -1;
    if (tasks_can_move(placer) &&
        (placer->size.need ? approach_sized(gpus, error) : approach_unsized(gpus, error)) < 0)
        return -1;
    match(gpus);
    if (gpus->holding == HOLD_OWN)
        record_own(gpus);
    else if (gpus->holding == HOLD_SHARED)
        record_shared(gpus);
    else if (record_fixed(gpus, error) < 0)
        return -1;
    explain_gpus(gpus);
    return 0;
}

int place_with_gpus(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    unsigned count = placement->node->gpu_count + 1;

    if (!placer->step_gpus->count ||
        (placer->step_gpus->mode == GPU_KEEP && !gpus_are_fixed(placer) &&
         placer->policy->order != ORDER_GPU))
        return 0;

    struct gpu_placer gpus = {
        .placer = placer,
        .seatings.list = calloc(count, sizeof(struct seating)),
        .per_task = calloc(placement->task_count, sizeof(unsigned)),
        .per_gpu = calloc(count, sizeof(unsigned)),
    };
    placement->gpus = calloc(count + placer->step_gpus->task_gpus.count, sizeof *placement->gpus);

    int status = gpus.seatings.list && gpus.per_task && gpus.per_gpu && placement->gpus
                     ? seat_and_match(&gpus, error)
                     : fail_memory(error);
    free(gpus.seatings.list);
    free(gpus.per_task);
    free(gpus.per_gpu);
    free(gpus.fixed);
    free(gpus.wanted);
    return status;
}
