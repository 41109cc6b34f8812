/* Decides which GPUs each task has, and whether nearness to them is worth the cores it costs.
 *
 * The tasks come placed without regard to GPUs. Then:
 *
 *  1. Each GPU gets a quota of tasks (gpu-quotas.c).
 *  2. The tasks are placed again, each quota on the cores beside its GPU (gpu-near.c). That is
 *     undone if it would leave a task less than half its fair share.
 *  3. Wherever the tasks now are, each is matched to the nearest GPUs (gpu-match.c).
 *
 * Take four domains of 16 cores, GPU 0 beside domain 1, and GPU 1 beside domain 3. Under gpu=split
 * four tasks start on a domain each, and the quotas are 2 and 2. Beside their GPUs they have 8
 * cores each, which is half of 16, so they move: tasks 0 and 1 share domain 1 and GPU 0. With both
 * GPUs beside domain 1 they would have 4 each, so they stay, and three of them have a remote GPU.
 *
 * Weakness: the move is for all the tasks or none. Only tasks with a size move part of the way. */
#include "base/error.h"
#include "plan/cpus/gpu-placer.h"

#include <stdlib.h>

/* Whether every task, where it now is, can be beside at least one of its GPUs. */
static bool all_reach_a_gpu(struct gpu_placer *gpus)
{
    bool all_near = match_gpus(gpus) == 0;
    struct set reaching = {0};

    if (all_near || gpus->holding != HOLD_OWN)
        return all_near;
    for (unsigned i = 0; i < gpus->count; i++) {
        unsigned owner = gpus->per_gpu[i];

        if (owner != NONE && !gpu_distance(gpus, taker(gpus, owner)->cores, i))
            set_add(&reaching, owner);
    }
    return set_count(&reaching) == gpus->tasks;
}

/* Returns the fewest cores that come with a task's own GPUs, when those beside each GPU are divided
 * among the GPUs there. A task with several GPUs runs beside one, and must not lose by it. */
static unsigned cores_with_gpus(struct gpu_placer *gpus)
{
    unsigned tasks = gpus->tasks;
    unsigned fewest = NONE;

    for (unsigned task = 0; task < tasks; task++)
        gpus->per_task[task] = 0;
    for (unsigned first = 0, end; first < gpus->count; first = end) {
        end = neighbours_end(gpus, first);
        for (unsigned i = first; i < end; i++) {
            if (gpus->per_gpu[i] != NONE)
                gpus->per_task[gpus->per_gpu[i]] += gpus->list[i].near.count / (end - first);
        }
    }
    for (unsigned task = 0; task < tasks; task++)
        fewest = least_of(fewest, gpus->per_task[task]);
    return fewest;
}

/* Places tasks that divide the cores, and returns whether being beside the GPUs is worth its cost.
 * With fewer tasks than GPUs, the masks are wide enough that they may reach the GPUs already. */
static bool approach_unsized(struct gpu_placer *gpus)
{
    struct placer *placer = gpus->placer;

    if (gpus->tasks < placer->step_gpus->count && all_reach_a_gpu(gpus))
        return true;
    if (!place_beside_gpus(gpus))
        return false;

    unsigned share = smallest_mask(placer, false);
    unsigned fair = fair_share(placer);
    if (share >= fair || 2 * share < fair)
        return share >= fair;
    if (gpus->holding == HOLD_OWN && (gpus->each > 1 || gpus->extra)) {
        match_gpus(gpus);
        if (share < cores_with_gpus(gpus))
            return false;
    }
    note_reason(placer->notes, "gpu-nearness",
                "running beside the GPUs costs cores: %u a task instead of %u", share, fair);
    return true;
}

/* Places tasks of a given size, which lose no cores by moving. Returns false to undo the move. */
static bool approach_sized(struct gpu_placer *gpus)
{
    uint64_t unmoved = match_gpus(gpus);

    if (!unmoved && gpus->tasks < gpus->placer->step_gpus->count)
        return true;
    if (place_beside_gpus(gpus) && match_gpus(gpus) <= unmoved)
        return true;
    return place_towards_gpus(gpus) && match_gpus(gpus) < unmoved;
}

static int by_cpus_held(const void *first, const void *second, void *tasks)
{
    unsigned a = *(const unsigned *)first;
    unsigned b = *(const unsigned *)second;
    int more = (int)((const struct task *)tasks)[b].own_cpus.count -
               (int)((const struct task *)tasks)[a].own_cpus.count;

    return more ? more : (int)a - (int)b;
}

/* Fills the quotas in turn, largest task first, so that the large ones get different GPUs. */
static void fill_quotas_in_turn(struct gpu_placer *gpus)
{
    qsort_r(gpus->takers, gpus->tasks, sizeof *gpus->takers, by_cpus_held,
            gpus->placer->placement->tasks);
    for (unsigned round = 0, task = 0; task < gpus->tasks; round++) {
        for (unsigned i = 0; i < gpus->count; i++) {
            if (round < gpus->list[i].quota)
                gpus->per_task[task++] = i;
        }
    }
}

static int by_position(const void *first, const void *second, void *tasks)
{
    return (int)((const struct task *)tasks)[*(const unsigned *)first].own_cpus.first -
           (int)((const struct task *)tasks)[*(const unsigned *)second].own_cpus.first;
}

/* Tasks that differ lie in any order, and the match needs them along the CPUs. */
static uint64_t match_along_cpus(struct gpu_placer *gpus)
{
    qsort_r(gpus->takers, gpus->tasks, sizeof *gpus->takers, by_position,
            gpus->placer->placement->tasks);
    return match_gpus(gpus);
}

/* Places tasks that differ. They cannot take each other's masks, so each gets its GPU first. */
static int approach_one_by_one(struct gpu_placer *gpus, struct libbind_error **error)
{
    if (gpus->holding == HOLD_OWN && !match_along_cpus(gpus))
        return 0;

    struct span *homes = calloc(gpus->placer->placement->task_count, sizeof *homes);
    if (!homes)
        return fail_memory(error);
    if (gpus->holding != HOLD_FIXED)
        fill_quotas_in_turn(gpus);
    for (unsigned task = 0; task < gpus->tasks; task++) {
        const struct pool_gpu *gpu =
            &gpus->list[gpus->holding == HOLD_FIXED ? gpus->wanted[task] : gpus->per_task[task]];

        if (gpu->gpu != NONE)
            homes[gpus->takers[task]] = gpu->reach.count ? gpu->reach : gpu->local;
    }

    int status = place_one_by_one(gpus->placer, homes, error);
    free(homes);
    if (status == 0 &&
        (gpus->holding == HOLD_OWN || (gpus->holding == HOLD_SHARED && quota_distance(gpus))))
        match_along_cpus(gpus);
    return status;
}

/* Under a list such as gpu=1*4,0, tasks that share cores cannot move. Their masks are alike,
 * though, so the tasks that take GPUs swap with those that are beside them. */
static void swap_to_be_beside(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    unsigned settled = 0;

    for (const struct pool_gpu *gpu = gpus->list; gpu < gpus->list + gpus->count; gpu++) {
        for (unsigned i = 0, end = settled + gpu->quota; settled < end && i < placement->task_count;
             i++) {
            struct task other = placement->tasks[i];

            if (!span_meets(other.cores, gpu->reach) ||
                (i < gpus->takers[settled] && takes_gpus(gpus->placer, i)))
                continue;
            placement->tasks[i] = *taker(gpus, settled);
            *taker(gpus, settled++) = other;
        }
    }
}

static int approach(struct gpu_placer *gpus, struct libbind_error **error)
{
    if (!tasks_can_move(gpus->placer)) {
        if (gpus_are_listed(gpus->placer) && !gpus->placer->kept)
            swap_to_be_beside(gpus);
        return 0;
    }
    if (gpus->placer->one_by_one)
        return approach_one_by_one(gpus, error);

    bool stands = gpus->placer->need.count ? approach_sized(gpus) : approach_unsized(gpus);
    return stands ? 0 : place_on_cpus(gpus->placer, error);
}

/* Writes the last match into the plan. */
static void record_own(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    unsigned used = 0;

    for (unsigned task = 0; task < gpus->tasks; task++) {
        unsigned first = used;

        for (unsigned i = 0; i < gpus->count; i++) {
            if (gpus->per_gpu[i] == task)
                placement->gpus[used++] = gpus->list[i].gpu;
        }
        sort_numbers(placement->gpus + first, used - first);
        taker(gpus, task)->gpus = (struct span){first, used - first};
    }
}

static void record_shared(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;

    for (unsigned i = 0; i < gpus->count; i++)
        placement->gpus[i] = gpus->list[i].gpu;
    for (unsigned i = 0; i + gpus->each <= gpus->count; i += gpus->each)
        sort_numbers(placement->gpus + i, gpus->each);
    for (unsigned task = 0; task < gpus->tasks; task++)
        taker(gpus, task)->gpus = (struct span){gpus->per_task[task], gpus->each};
}

static int record_fixed(const struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placement *placement = gpus->placer->placement;

    if (!placement->keeps_cpus && !gpus->placer->one_by_one &&
        renumber(placement, gpus->per_task, gpus->count, gpus->wanted, error) < 0)
        return -1;
    for (unsigned task = 0; task < placement->task_count; task++) {
        gpus->placer->numbered |= gpus->list[gpus->wanted[task]].gpu != NONE;
        placement->tasks[task].gpus = fixed_gpus(gpus, task);
    }
    return 0;
}

/* Whether it is settled which GPUs go with which task, so that only the CPUs can move. */
static bool gpus_are_fixed(const struct placer *placer)
{
    enum gpu_mode asked = placer->policy->gpu;

    if (placer->step_gpus->task_gpus.spans || placer->step_gpus->mode == GPU_ALL)
        return true;
    /* Where the user's list stands in place of gpu=, every task sees all of it, as under gpu=all.
     * Fewer tasks than GPUs that were to divide them may take any. */
    return placer->step_gpus->mode == GPU_KEEP && asked != GPU_KEEP && !placer->step->keep_gpus &&
           (asked == GPU_ALL || placer->placement->task_count >= placer->step_gpus->count);
}

static int move_and_match(struct gpu_placer *gpus, struct libbind_error **error)
{
    struct placer *placer = gpus->placer;

    for (unsigned task = 0; task < placer->placement->task_count; task++) {
        if (takes_gpus(placer, task))
            gpus->takers[gpus->tasks++] = task;
    }
    if (!gpus->tasks)
        return 0;
    if (gpus_are_fixed(placer))
        set_fixed_quotas(gpus);
    else
        set_counted_quotas(gpus);
    if (approach(gpus, error) < 0)
        return -1;
    /* The match goes by one GPU a task, unless each has its own. */
    if (!placer->one_by_one && !match_gpus(gpus) && !placer->placement->keeps_cpus)
        gpus->all_beside = gpus->holding == HOLD_OWN || gpus->each == 1;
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
        .list = calloc(count, sizeof(struct pool_gpu)),
        .takers = calloc(placement->task_count, sizeof(unsigned)),
        .per_task = calloc(placement->task_count, sizeof(unsigned)),
        .per_gpu = calloc(count, sizeof(unsigned)),
        .wanted = calloc(placement->task_count, sizeof(unsigned)),
    };
    placement->gpus = calloc(count + placer->step_gpus->task_gpus.count, sizeof *placement->gpus);

    int status =
        gpus.list && gpus.takers && gpus.per_task && gpus.per_gpu && gpus.wanted && placement->gpus
            ? move_and_match(&gpus, error)
            : fail_memory(error);
    free(gpus.list);
    free(gpus.takers);
    free(gpus.per_task);
    free(gpus.per_gpu);
    free(gpus.wanted);
    return status;
}
