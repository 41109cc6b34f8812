/* Decides which GPUs each task has, and whether nearness to them is worth the cores it costs. */
#include "base/error.h"
#include "plan/cpus/gpu-placer.h"

#include <stdint.h>
#include <stdlib.h>

/* Matches the GPUs to the tasks where they now are, and returns the sum of their distances. */
static uint64_t match(struct gpu_placer *gpus)
{
    const struct libbind_plan *plan = gpus->placer->plan;
    const struct seating *list = gpus->seatings.list;
    uint64_t sum = 0;

    if (gpus->holding != HOLD_OWN) {
        match_seats(plan, &gpus->seatings, gpus->per_task, gpus->per_gpu);
        for (unsigned task = 0; task < plan->task_count; task++)
            sum += seat_distance(plan, task, &list[gpus->per_task[task]]);
        return sum;
    }
    match_owners(plan, &gpus->seatings, gpus->each, gpus->extra, gpus->per_gpu, gpus->per_task);
    for (unsigned i = 0; i < gpus->seatings.count; i++) {
        if (gpus->per_gpu[i] != NONE)
            sum += seat_distance(plan, gpus->per_gpu[i], &list[i]);
    }
    return sum;
}

/* Whether every task, where it now is, can be beside at least one of its GPUs. */
static bool all_reach_a_gpu(struct gpu_placer *gpus)
{
    const struct libbind_plan *plan = gpus->placer->plan;
    bool all_near = match(gpus) == 0;
    unsigned reaching = 0;

    if (all_near || gpus->holding != HOLD_OWN)
        return all_near;
    for (unsigned i = 0; i < gpus->seatings.count; i++) {
        unsigned owner = gpus->per_gpu[i];

        if (owner != NONE && gpus->per_task[owner] &&
            !seat_distance(plan, owner, &gpus->seatings.list[i])) {
            gpus->per_task[owner] = 0;
            reaching++;
        }
    }
    return reaching == plan->task_count;
}

/* Returns the fewest cores that come with a task's own GPUs, when those beside each GPU are divided
 * among the GPUs there. A task with several GPUs is seated beside one, and must not lose by it. */
static unsigned cores_with_gpus(struct gpu_placer *gpus)
{
    const struct seatings *seatings = &gpus->seatings;
    unsigned tasks = gpus->placer->plan->task_count;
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
    plan_note(placer->plan, LIBBIND_NOTE_REASON,
              "running beside the GPUs costs cores: %u a task instead of %u", share, fair);
    return true;
}

/* Places tasks that divide the cores. With fewer of them than GPUs, their masks are wide enough
 * that they may reach the GPUs already. */
static int approach_unsized(struct gpu_placer *gpus, struct libbind_error **error)
{
    const struct libbind_plan *plan = gpus->placer->plan;

    if ((plan->task_count < plan->step_gpu_count && all_reach_a_gpu(gpus)) || move_beside(gpus))
        return 0;
    return place_on_cpus(gpus->placer, error);
}

/* Places tasks of a given size, which lose no cores by moving. */
static int approach_sized(struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placer *placer = gpus->placer;
    uint64_t unmoved = match(gpus);

    if (!unmoved && placer->plan->task_count < placer->plan->step_gpu_count)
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
    struct libbind_plan *plan = gpus->placer->plan;
    unsigned used = 0;

    for (unsigned task = 0; task < plan->task_count; task++) {
        unsigned first = used;

        for (unsigned i = 0; i < gpus->seatings.count; i++) {
            if (gpus->per_gpu[i] == task)
                plan->gpus[used++] = gpus->seatings.list[i].gpu;
        }
        sort_numbers(plan->gpus + first, used - first);
        plan->tasks[task].gpus = (struct span){first, used - first};
    }
}

static void record_shared(const struct gpu_placer *gpus)
{
    struct libbind_plan *plan = gpus->placer->plan;

    for (unsigned i = 0; i < gpus->seatings.count; i++)
        plan->gpus[i] = gpus->seatings.list[i].gpu;
    for (unsigned i = 0; i + gpus->each <= gpus->seatings.count; i += gpus->each)
        sort_numbers(plan->gpus + i, gpus->each);
    for (unsigned task = 0; task < plan->task_count; task++)
        plan->tasks[task].gpus = (struct span){gpus->per_task[task], gpus->each};
}

static int record_fixed(const struct gpu_placer *gpus, struct libbind_error **error)
{
    struct libbind_plan *plan = gpus->placer->plan;

    if (!plan->keeps_cpus &&
        renumber(plan, gpus->per_task, gpus->seatings.count, gpus->wanted, error) < 0)
        return -1;
    gpus->placer->numbered = true;
    for (unsigned task = 0; task < plan->task_count; task++)
        plan->tasks[task].gpus = gpus->fixed[task];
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
    struct libbind_plan *plan = placer->plan;
    unsigned count = plan->node->gpu_count + 1;

    if (!plan->step_gpu_count ||
        (plan->gpu_mode == GPU_KEEP && !gpus_are_fixed(plan) && plan->policy.order != ORDER_GPU))
        return 0;

    struct gpu_placer gpus = {
        .placer = placer,
        .seatings.list = calloc(count, sizeof(struct seating)),
        .per_task = calloc(plan->task_count, sizeof(unsigned)),
        .per_gpu = calloc(count, sizeof(unsigned)),
    };
    plan->gpus = calloc(count + plan->step->task_gpus.count, sizeof *plan->gpus);

    int status = gpus.seatings.list && gpus.per_task && gpus.per_gpu && plan->gpus
                     ? seat_and_match(&gpus, error)
                     : fail_memory(error);
    free(gpus.seatings.list);
    free(gpus.per_task);
    free(gpus.per_gpu);
    free(gpus.fixed);
    free(gpus.wanted);
    return status;
}
