/* The placement stage from end to end. The tasks either keep the launcher's masks (keep.c), or get
 * masks from the pool (masks.c) and then move beside their GPUs (gpus.c). */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* Returns the region that holds an entry of placement.cpus. */
static struct span region_holding(const struct placer *placer, struct regions regions, unsigned cpu)
{
    while (regions.count > 1) {
        unsigned half = regions.count / 2;
        bool later = cpu >= placer->cores[regions.list[half].cores.first].cpus.first;

        regions.list += later ? half : 0;
        regions.count = later ? regions.count - half : half;
    }
    return cpus_of(placer, regions.list->cores);
}

static void widen(struct placer *placer)
{
    struct placement *placement = placer->placement;
    struct regions regions = split_cores(placer, whole_pool(placer), placer->policy->bind);

    for (struct task *task = placement->tasks; task < placement->tasks + placement->task_count;
         task++) {
        struct span first = region_holding(placer, regions, task->cpus.first);
        struct span last = region_holding(placer, regions, span_end(task->cpus) - 1);

        task->cpus = (struct span){first.first, span_end(last) - first.first};
    }
    note_reason(placer->notes, "placement", "bind=%s widens the masks; the thread count stays",
                policy_value_name(WORD_BIND, placer->policy->bind));
}

/* Forgets the notes from number `count` on, which were about a placement that is given up. */
static void drop_notes(struct notes *notes, unsigned count)
{
    while (notes->count > count)
        free(notes->list[--notes->count].text);
}

static int place_by_need(struct placer *placer, struct libbind_error **error)
{
    placer->placement->claims_cpus =
        policy_asks_any(placer->policy) && placer->need.count && !placer->need.stretches;
    if (prefer_least_loaded(placer, error) < 0 || place_on_cpus(placer, error) < 0)
        return -1;
    explain_masks(placer);
    return place_with_gpus(placer, error);
}

static bool pool_holds_floor(const struct placer *placer)
{
    return placer->floor <= most_of(1, placer->placement->usable_cpus / placer->step->tasks);
}

/* Gives up the masks, and the notes from number `notes` on, and starts again with another need. */
static int place_again(struct placer *placer, struct need need, unsigned notes,
                       struct libbind_error **error)
{
    drop_notes(placer->notes, notes);
    free(placer->placement->gpus);
    placer->placement->gpus = NULL;
    placer->numbered = placer->sizes_differ = false;
    placer->threads = 0;
    placer->need = need;
    pool_fill(placer, NULL);
    return place_by_need(placer, error);
}

/* Returns the cores that a task with no size should have under the job's spare=: the spare ones,
 * and those for the user's threads or else one. Returns 0 where the pool does not hold that. */
static unsigned cores_with_spares(const struct placer *placer)
{
    unsigned most = placer->core_count / placer->step->tasks;
    unsigned working = (placer->user_threads + placer->narrowest_core - 1) / placer->narrowest_core;

    if (placer->threads || placer->step->cpus_per_task ||
        !policy_asks(placer->policy, WORD_SPARE) || !placer->spare || placer->spare >= most)
        return 0;
    return placer->spare + (working && placer->spare + working <= most ? working : 1);
}

/* Places the tasks as the policy says, and again with a larger need if that leaves one below the
 * floor, or with too few cores beside its spare ones. */
static int place_above_floor(struct placer *placer, struct libbind_error **error)
{
    unsigned notes = placer->notes->count;

    if (find_need(placer, error) < 0)
        return -1;

    bool divides = !placer->need.count;
    struct need spares = {.count = cores_with_spares(placer), .stretches = divides};
    struct need floor = {.count = placer->floor,
                         .in_cpus = true,
                         .exact = placer->step->cpus_per_task != 0,
                         .stretches = divides};

    if (place_by_need(placer, error) < 0 ||
        (spares.count && smallest_mask(placer, false) < spares.count &&
         place_again(placer, spares, notes, error) < 0))
        return -1;
    if (!pool_holds_floor(placer) || smallest_mask(placer, true) >= placer->floor)
        return 0;
    if (place_again(placer, floor, notes, error) < 0)
        return -1;
    note_reason(placer->notes, "floor",
                "the job asked for %u CPUs or threads a task, so none has fewer CPUs",
                placer->floor);
    return 0;
}

/* Sets `kept` where the masks that it chose would harm the job. */
static int choose_masks(struct placer *placer, struct libbind_error **error)
{
    if (placer->policy->by_default && !pool_holds_floor(placer)) {
        placer->kept = KEPT_FOR_FLOOR;
        return 0;
    }
    if (place_above_floor(placer, error) < 0 || count_threads(placer, error) < 0)
        return -1;
    explain_idle_cores(placer);
    if (placer->policy->bind != LEVEL_CORE)
        widen(placer);
    if (!placer->numbered && order_tasks(placer, error) < 0)
        return -1;
    return hold_to_packages(placer, error);
}

static int fit_round_kept_masks(struct placer *placer, struct libbind_error **error)
{
    keep_masks(placer);
    if (placer->kept == KEPT_OFF)
        return 0;
    return place_with_gpus(placer, error) < 0 ? -1 : count_threads(placer, error);
}

/* Fills `placement` from nothing. `placer` is a copy that holds only the inputs, and `*kept` may
 * come back with a reason to try again and keep the masks. */
static int attempt(struct placer placer, enum kept *kept, struct libbind_error **error)
{
    struct placement *placement = placer.placement;
    int status = -1;

    *placement = (struct placement){
        .node = placer.node,
        .tasks = calloc(placer.step->tasks, sizeof(struct task)),
        .task_count = placer.step->tasks,
        .keeps_cpus = *kept != KEPT_NOT,
    };
    if (!placement->tasks)
        return fail_memory(error);
    placer.kept = *kept;
    if (pool_build(&placer, error) == 0 && read_launched(&placer, error) == 0)
        status = *kept ? fit_round_kept_masks(&placer, error) : choose_masks(&placer, error);
    *kept = placer.kept;
    free(placer.cores);
    free(placer.lists);
    free(placer.launched);
    return status;
}

/* A list of sizes may be longer than the node has tasks. */
static void read_sizes(struct placer *placer)
{
    const struct task_numbers *sizes = &placer->policy->task_threads;

    for (unsigned i = 0; i < sizes->count; i++) {
        if (i && sizes->runs[i - 1].last + 1U >= placer->step->tasks)
            break;
        placer->threads = most_of(placer->threads, sizes->runs[i].value);
        placer->sizes_differ = i > 0;
    }
}

int place_tasks(const struct inputs *inputs, const struct placement_facts *facts,
                struct placement *placement, struct notes *notes, struct libbind_error **error)
{
    struct placer placer = {
        .node = inputs->node,
        .policy = inputs->policy,
        .step = inputs->step,
        .step_gpus = facts->gpus,
        .notes = notes,
        .placement = placement,
        .loads = facts->loads,
        .user_threads = facts->user_threads,
        .spare = inputs->policy->spare,
        .compact = inputs->policy->layout == LAYOUT_COMPACT,
    };
    enum kept kept = kept_from_the_start(inputs->policy, inputs->step);
    unsigned earlier_notes = notes->count;

    read_sizes(&placer);
    placer.floor = find_floor(&placer);
    if (attempt(placer, &kept, error) < 0)
        return -1;
    if (placement->keeps_cpus || !kept)
        return 0;
    placement_clear(placement);
    drop_notes(notes, earlier_notes);
    return attempt(placer, &kept, error);
}

void placement_clear(struct placement *placement)
{
    free(placement->tasks);
    free(placement->cpus);
    free(placement->gpus);
}

struct span gpu_claim_numbers(const struct libbind_node *node, unsigned gpu)
{
    unsigned first = 0;

    for (unsigned i = 0; i < gpu; i++)
        first += node->gpus[i].tiles;
    return (struct span){first,
                         first + node->gpus[gpu].tiles <= MAX_GPUS ? node->gpus[gpu].tiles : 0};
}

void placement_cpu_set(const struct placement *placement, struct span cpus, struct set *set)
{
    for (unsigned i = cpus.first; i < span_end(cpus); i++)
        set_add(set, placement->node->cpus[placement->cpus[i]].os);
}
