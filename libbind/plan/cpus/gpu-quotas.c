/* Decides which GPUs are used, and how many tasks are to run beside each. */
#include "plan/cpus/gpu-placer.h"

#include <stdlib.h>
#include <string.h>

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

static void add_gpu(struct gpu_placer *gpus, unsigned gpu)
{
    const struct placer *placer = gpus->placer;
    const struct placement *placement = placer->placement;
    bool anywhere = gpu == NONE || !task_mask_known(placement, &placement->tasks[0]);
    struct span local = anywhere ? (struct span){0, placement->node->core_count}
                                 : placement->node->gpus[gpu].slot.cores;
    unsigned first = pool_core_from(placer, local.first);
    unsigned end = pool_core_from(placer, span_end(local));
    struct pool_gpu entry = {.gpu = gpu, .local = local, .near = {first, end - first}};

    if (first < end)
        entry.reach = node_cores_of(placer, entry.near);
    gpus->list[gpus->count++] = entry;
}

static int by_position(const void *first, const void *second)
{
    const struct pool_gpu *a = first;
    const struct pool_gpu *b = second;

    if (span_end(a->near) != span_end(b->near))
        return span_end(a->near) < span_end(b->near) ? -1 : 1;
    if (a->near.count != b->near.count)
        return a->near.count < b->near.count ? -1 : 1;
    return (a->gpu > b->gpu) - (a->gpu < b->gpu);
}

unsigned neighbours_end(const struct gpu_placer *gpus, unsigned first)
{
    struct span near = gpus->list[first].near;
    unsigned end = first + 1;

    while (end < gpus->count && gpus->list[end].near.first == near.first &&
           gpus->list[end].near.count == near.count)
        end++;
    return end;
}

static int by_load(const void *first, const void *second)
{
    const struct pool_gpu *a = first;
    const struct pool_gpu *b = second;

    return a->load != b->load ? (int)a->load - (int)b->load : by_position(a, b);
}

/* Keeps the GPUs that other steps have claimed least: all those with the least load, and as many
 * more as the tasks need. */
static void keep_least_loaded(struct gpu_placer *gpus)
{
    const struct placer *placer = gpus->placer;
    struct pool_gpu *list = gpus->list;
    unsigned kept = least_of(gpus->tasks, gpus->count / gpus->each) * gpus->each;

    for (struct pool_gpu *at = list; at < list + gpus->count; at++) {
        struct span numbers = gpu_claim_numbers(placer->node, at->gpu);

        for (unsigned i = numbers.first; i < span_end(numbers); i++)
            at->load += placer->loads->gpus[i];
    }
    qsort(list, gpus->count, sizeof *list, by_load);
    while (kept < gpus->count && list[kept].load == list[0].load)
        kept++;
    if (kept < gpus->count)
        note_reason(placer->notes, "gpus-claimed",
                    "other steps have claimed GPUs, so this one takes %s",
                    list[kept - 1].load ? "the least loaded" : "free ones");
    gpus->count = kept;
}

/* Adds up to `odd` tasks to the regions that have more on their cores than their quotas hold. */
static void add_where_placed(const struct gpu_placer *gpus, struct regions regions, unsigned odd)
{
    for (struct region *at = regions.list; odd && at < regions.list + regions.count; at++) {
        unsigned there = 0;

        if (!at->cores.count)
            continue;

        struct span cores = node_cores_of(gpus->placer, at->cores);
        for (unsigned task = 0; task < gpus->tasks; task++)
            there += span_meets(taker(gpus, task)->cores, cores);
        for (; odd && at->tasks < there && at->tasks < at->room; odd--)
            at->tasks++;
    }
}

/* Shares some tasks among a run of GPUs, of which those with a quota so far head their bundles. */
static void share_among_heads(struct pool_gpu *list, unsigned count, unsigned tasks)
{
    unsigned heads = 0;

    for (unsigned i = 0; i < count; i++)
        heads += list[i].quota;
    for (unsigned i = 0; heads; i++) {
        if (!list[i].quota)
            continue;
        list[i].quota = (tasks + heads - 1) / heads;
        tasks -= list[i].quota;
        heads--;
    }
}

/* Gives the first GPU of each bundle an even quota. The odd tasks go where cores are emptiest. */
static void set_even_quotas(struct gpu_placer *gpus)
{
    unsigned tasks = gpus->tasks;
    unsigned bundles = gpus->extra ? tasks : gpus->count / gpus->each;
    unsigned even = tasks / bundles;
    struct regions regions = empty_list(gpus->placer, LIST_BESIDE_GPUS);

    for (unsigned i = 0; i < bundles; i++)
        gpus->list[gpus->extra ? i * gpus->count / tasks : i * gpus->each].quota = 1;
    for (unsigned i = 0; i < gpus->count;) {
        struct region region = {.cores = gpus->list[i].near};

        for (unsigned end = neighbours_end(gpus, i); i < end; i++) {
            region.tasks += gpus->list[i].quota * even;
            region.room += gpus->list[i].quota * (even + 1);
        }
        regions.list[regions.count++] = region;
    }
    if (!tasks_can_move(gpus->placer))
        add_where_placed(gpus, regions, tasks % bundles);
    distribute_over_packages(gpus->placer, regions, tasks, false);
    for (unsigned first = 0, end, region = 0; first < gpus->count; first = end, region++) {
        end = neighbours_end(gpus, first);
        share_among_heads(gpus->list + first, end - first, regions.list[region].tasks);
    }
}

static struct span cover(struct span a, struct span b)
{
    unsigned first = least_of(a.first, b.first);
    unsigned end = most_of(span_end(a), span_end(b));

    return !a.count ? b : !b.count ? a : (struct span){first, end - first};
}

/* Lets the tasks that share a bundle run beside any of its GPUs. */
static void widen_bundles(struct gpu_placer *gpus)
{
    struct pool_gpu *list = gpus->list;

    for (unsigned i = 0; i < gpus->count; i++) {
        struct pool_gpu *head = &list[i - i % gpus->each];

        head->near = cover(head->near, list[i].near);
        head->reach = cover(head->reach, list[i].reach);
    }
}

void set_counted_quotas(struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    unsigned count = gpus->placer->step_gpus->count;
    unsigned tasks = gpus->tasks;

    if (gpus->placer->step_gpus->mode == GPU_COUNT) {
        gpus->each = least_of(gpus->placer->step_gpus->per_task, count);
        placement->claims_gpus = policy_asks_any(gpus->placer->policy);
    } else {
        gpus->each = tasks < count ? count / tasks : 1;
        gpus->extra = tasks < count ? count % tasks : 0;
    }
    gpus->holding = tasks * gpus->each <= count ? HOLD_OWN : HOLD_SHARED;
    for (unsigned i = 0; i < count; i++)
        add_gpu(gpus, gpus->placer->step_gpus->list[i]);
    if (placement->claims_gpus && gpus->placer->loads)
        keep_least_loaded(gpus);
    qsort(gpus->list, gpus->count, sizeof *gpus->list, by_position);
    set_even_quotas(gpus);
    if (gpus->holding == HOLD_SHARED)
        widen_bundles(gpus);
}

void set_fixed_quotas(struct gpu_placer *gpus)
{
    const struct placement *placement = gpus->placer->placement;
    const struct step_gpus *step_gpus = gpus->placer->step_gpus;
    const struct task_lists *lists = &step_gpus->task_gpus;
    unsigned none = placement->node->gpu_count;
    unsigned *index_of = gpus->per_gpu;

    gpus->holding = HOLD_FIXED;
    if (!lists->spans)
        memcpy(placement->gpus, step_gpus->list, step_gpus->count * sizeof *placement->gpus);
    else if (lists->count)
        memcpy(placement->gpus, lists->numbers, lists->count * sizeof *placement->gpus);
    for (unsigned gpu = 0; gpu <= none; gpu++)
        add_gpu(gpus, gpu == none ? NONE : gpu);
    qsort(gpus->list, gpus->count, sizeof *gpus->list, by_position);
    for (unsigned i = 0; i <= none; i++)
        index_of[gpus->list[i].gpu == NONE ? none : gpus->list[i].gpu] = i;
    for (unsigned task = 0; task < placement->task_count; task++) {
        struct span list = lists->spans ? own_gpus(gpus->placer, task) : fixed_gpus(gpus, task);
        unsigned emptiest = index_of[list.count ? placement->gpus[list.first] : none];

        for (unsigned i = list.first; i < span_end(list); i++) {
            if (gpus->list[index_of[placement->gpus[i]]].quota < gpus->list[emptiest].quota)
                emptiest = index_of[placement->gpus[i]];
        }
        gpus->wanted[task] = emptiest;
        gpus->list[emptiest].quota++;
    }
}
