/* Places tasks that differ: by their sizes, or in that some take no GPU.
 *
 * The tasks are assigned to domains, largest first, each to the one nearest its GPU and then the
 * emptiest; likewise to the caches of each domain, where they lie in order. If the same regions can
 * take them in order with none fuller, they do. Tasks that the domains cannot hold are assigned to
 * packages first. Failing that too, the largest go side by side at one end, across any bounds.
 *
 * On two domains of 18 cores, 16,16,1*4 sends tasks 0, 2 and 4 to the first and the others to the
 * second; order.c later sorts tasks 2 to 5. 16,1,1,16,1,1 fits in order, and so keeps it.
 *
 * Weakness: this is bin packing, and a search that is cut short can miss a way to fit. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

enum {
    MOST_RETREATS = 1000
};

struct item {
    unsigned task;
    unsigned cores;
    struct span home;
    unsigned region; /* where it is assigned */
};

struct items {
    struct item *list;
    unsigned count;
};

static unsigned need_of(const struct placer *placer, unsigned task)
{
    if (placer->sizes_differ)
        return with_spares(placer, task_number(&placer->policy->task_threads, task));
    return placer->need.count ? placer->need.count : 1 + placer->spare;
}

static unsigned cores_needed(const struct placer *placer, unsigned task)
{
    unsigned width = placer->need.in_cpus ? placer->narrowest_core : 1;

    return (need_of(placer, task) + width - 1) / width;
}

uint64_t total_need(const struct placer *placer, bool in_cpus)
{
    uint64_t total = 0;

    for (unsigned task = 0; task < placer->placement->task_count; task++)
        total += in_cpus ? need_of(placer, task) : cores_needed(placer, task);
    return total;
}

static bool stretches(const struct placer *placer, unsigned task)
{
    return (!placer->need.count || placer->need.stretches) && takes_gpus(placer, task);
}

static int by_task(const void *first, const void *second)
{
    return (int)((const struct item *)first)->task - (int)((const struct item *)second)->task;
}

static int by_region(const void *first, const void *second)
{
    const struct item *a = first;
    const struct item *b = second;

    return a->region != b->region ? (int)a->region - (int)b->region : by_task(a, b);
}

static int largest_first(const void *first, const void *second)
{
    const struct item *a = first;
    const struct item *b = second;

    if (a->cores != b->cores)
        return (int)b->cores - (int)a->cores;
    return a->home.first != b->home.first ? (int)a->home.first - (int)b->home.first : by_task(a, b);
}

static int homes_first(const void *first, const void *second)
{
    const struct item *a = first;
    const struct item *b = second;

    return !a->home.count != !b->home.count ? (a->home.count ? -1 : 1) : largest_first(a, b);
}

static void sort(struct items items, int (*compare)(const void *, const void *))
{
    qsort(items.list, items.count, sizeof *items.list, compare);
}

static unsigned home_distance(const struct placer *placer, struct span cores, struct span home)
{
    struct span own = node_cores_of(placer, cores);

    return !home.count || span_meets(own, home) ? 0 : 1 + node_distance(placer->node, own, home);
}

/* From here on a region's `tasks` and `room` count cores: each task weighs as many as it needs. */

/* Returns the region with room that is nearest to `home` and then, unless compact, the emptiest in
 * the emptiest package. */
static struct region *best_region(const struct placer *placer, struct regions regions,
                                  unsigned cores, struct span home)
{
    struct region *best = NULL;
    unsigned best_distance = NONE;
    unsigned best_package = 0;

    for (unsigned first = 0, end; first < regions.count; first = end) {
        unsigned package = 0;

        end = package_end(placer, regions, first);
        for (unsigned i = first; i < end; i++)
            package += regions.list[i].tasks;
        for (struct region *at = regions.list + first; at < regions.list + end; at++) {
            if (at->tasks + cores > at->cores.count)
                continue;

            unsigned distance = home_distance(placer, at->cores, home);
            int fuller = !best ? 0
                               : (int)((at->tasks + cores) * best->cores.count) -
                                     (int)((best->tasks + cores) * at->cores.count);
            bool emptier = !placer->compact && (fuller ? fuller < 0 : package < best_package);
            if (distance < best_distance || (distance == best_distance && emptier)) {
                best = at;
                best_distance = distance;
                best_package = package;
            }
        }
    }
    return best;
}

static bool assign_greedily(const struct placer *placer, struct regions regions, struct items items)
{
    sort(items, homes_first);
    for (unsigned i = 0; i < regions.count; i++)
        regions.list[i].tasks = 0;
    for (struct item *item = items.list; item < items.list + items.count; item++) {
        struct region *best = best_region(placer, regions, item->cores, item->home);

        if (!best)
            return false;
        best->tasks += item->cores;
        item->region = (unsigned)(best - regions.list);
    }
    return true;
}

/* Looks for any way to fit. Each task, largest first, takes the first region that has room; where
 * none has, the task before it moves on to a later one. */
static bool assign_by_search(struct regions regions, struct items items)
{
    struct item *item = items.list;

    sort(items, largest_first);
    for (unsigned i = 0; i < regions.count; i++)
        regions.list[i].tasks = 0;
    for (unsigned at = 0, retreats = 0; item < items.list + items.count;) {
        while (at < regions.count &&
               regions.list[at].tasks + item->cores > regions.list[at].cores.count)
            at++;
        if (at < regions.count) {
            regions.list[at].tasks += item->cores;
            item++->region = at;
            at = item < items.list + items.count && item->cores == item[-1].cores ? at : 0;
        } else if (item > items.list && retreats++ < MOST_RETREATS) {
            at = (--item)->region;
            regions.list[at++].tasks -= item->cores;
        } else {
            return false;
        }
    }
    return true;
}

/* Fills the regions' room with items that are sorted by task. Unless the policy is compact, it
 * leaves a task for each later region. Returns whether they fit; only `commit` assigns them. */
static bool walk_in_order(const struct placer *placer, struct regions regions, struct items items,
                          bool commit)
{
    unsigned open = 0; /* the regions from `at` on that have any room */
    unsigned at = 0;
    unsigned taken = 0;

    for (unsigned i = 0; i < regions.count; i++)
        open += regions.list[i].room > 0;
    for (unsigned i = 0; i < items.count; taken += items.list[i++].cores) {
        for (; at < regions.count && (taken + items.list[i].cores > regions.list[at].room ||
                                      (taken && !placer->compact && items.count - i < open));
             taken = 0)
            open -= regions.list[at++].room > 0;
        if (at == regions.count)
            return false;
        items.list[i].region = commit ? at : items.list[i].region;
    }
    return true;
}

static bool assign_in_order(const struct placer *placer, struct regions regions, struct items items)
{
    sort(items, by_task);
    return walk_in_order(placer, regions, items, false) &&
           walk_in_order(placer, regions, items, true);
}

/* Assigns the tasks again, in order, if that uses the same regions and none is then fuller than the
 * fullest is now. */
static void restore_order(const struct placer *placer, struct regions regions, struct items items)
{
    const struct region *fullest = regions.list;

    for (struct region *at = regions.list; at < regions.list + regions.count; at++) {
        at->room = at->tasks;
        if (at->tasks * fullest->cores.count > fullest->tasks * at->cores.count)
            fullest = at;
    }
    if (assign_in_order(placer, regions, items))
        return;
    for (struct region *at = regions.list; at < regions.list + regions.count; at++)
        at->room = at->tasks ? fullest->tasks * at->cores.count / fullest->cores.count : 0;
    assign_in_order(placer, regions, items);
}

static bool assign(const struct placer *placer, struct regions regions, struct items items)
{
    if (assign_greedily(placer, regions, items)) {
        if (regions.count > 1 && !items.list[0].home.count)
            restore_order(placer, regions, items);
        return true;
    }
    for (unsigned i = 0; i < regions.count; i++)
        regions.list[i].room = regions.list[i].cores.count;
    return assign_in_order(placer, regions, items) || assign_by_search(regions, items);
}

static void place_side_by_side(struct placer *placer, unsigned first, struct items items)
{
    for (const struct item *item = items.list; item < items.list + items.count; item++) {
        struct need need = placer->need;
        struct span cores = {first, item->cores};

        need.count = need_of(placer, item->task);
        /* The cores were counted as if all were the narrowest. */
        while (need.in_cpus && !stretches(placer, item->task) && cores.count > 1 &&
               meets_need(placer, (struct span){first, cores.count - 1}, need))
            cores.count--;
        place_task(placer, item->task, mask_on(placer, cores, need));
        first += cores.count;
    }
}

/* Places the largest tasks at the end of `cores` that suits their GPUs or their order, and takes
 * both out of what is left. */
static void place_largest(struct placer *placer, struct span *cores, struct items *items)
{
    struct items largest = {items->list, 0};

    sort(*items, largest_first);
    while (largest.count < items->count && items->list[largest.count].cores == items->list->cores)
        largest.count++;
    *items = (struct items){items->list + largest.count, items->count - largest.count};

    struct span front = {cores->first, largest.count * largest.list->cores};
    struct span back = {span_end(*cores) - front.count, front.count};
    struct span home = largest.list->home;
    bool last = home.count ? home_distance(placer, back, home) < home_distance(placer, front, home)
                           : items->count && items->list->task < largest.list->task;
    place_side_by_side(placer, last ? back.first : front.first, largest);
    *cores = (struct span){last ? cores->first : span_end(front), cores->count - front.count};
}

static void place_items(struct placer *placer, struct span cores, struct items items,
                        enum level level);

/* Places the tasks inside the regions of a level. Returns false if they do not fit so. */
static bool place_by_level(struct placer *placer, struct span cores, struct items items,
                           enum level level)
{
    struct regions regions = split_cores(placer, cores, level);
    bool fits = assign(placer, regions, items);

    sort(items, by_region);
    for (unsigned first = 0, end = 0; fits && first < items.count; first = end) {
        struct span inner = regions.list[items.list[first].region].cores;

        while (end < items.count && items.list[end].region == items.list[first].region)
            end++;

        struct items inside = {items.list + first, end - first};
        if (level == LEVEL_L3)
            place_side_by_side(placer, inner.first, inside);
        else
            place_items(placer, inner, inside, level == LEVEL_SOCKET ? LEVEL_NUMA : LEVEL_L3);
    }
    return fits;
}

/* Only where there are several. Inside one package, a split would overwrite the list of packages
 * that a caller is still using. */
static bool place_by_packages(struct placer *placer, struct span cores, struct items items)
{
    return region_end(placer, cores.first, span_end(cores), LEVEL_SOCKET) < span_end(cores) &&
           place_by_level(placer, cores, items, LEVEL_SOCKET);
}

static void place_items(struct placer *placer, struct span cores, struct items items,
                        enum level level)
{
    while (items.count && !place_by_level(placer, cores, items, level) &&
           !(level == LEVEL_NUMA && place_by_packages(placer, cores, items)))
        place_largest(placer, &cores, &items);
}

/* Without a size, the tasks that take GPUs divide what the others leave: inside domains, unless
 * they are fewer than those. */
static void stretch(struct placer *placer, struct items items)
{
    unsigned least = items.list->cores;
    unsigned takers = 0;

    for (unsigned task = 0; task < items.count; task++)
        takers += stretches(placer, task);
    if (!takers)
        return;

    struct regions domains = split_cores(placer, whole_pool(placer), LEVEL_NUMA);
    for (unsigned share = least + (placer->core_count - least * items.count) / takers;; share--) {
        for (struct item *item = items.list; item < items.list + items.count; item++)
            item->cores = stretches(placer, item->task) ? share : least;
        if (share == least || takers < domains.count || assign(placer, domains, items))
            break;
    }
}

/* Where the tasks cannot have cores of their own, each CPU stands as a core. */
static int place_on_cpus_as_cores(struct placer placer, struct items items,
                                  struct libbind_error **error)
{
    const struct placement *placement = placer.placement;

    placer.core_count = placement->usable_cpus;
    placer.cores = calloc(placer.core_count, sizeof *placer.cores);
    if (!placer.cores)
        return fail_memory(error);
    for (unsigned i = 0; i < placer.core_count; i++)
        placer.cores[i] = (struct pool_core){{i, 1}, placer.node->cpus[placement->cpus[i]].core};
    for (unsigned task = 0; task < items.count; task++)
        items.list[task].cores = need_of(&placer, task);
    place_items(&placer, whole_pool(&placer), items, LEVEL_NUMA);
    free(placer.cores);
    return 0;
}

int place_one_by_one(struct placer *placer, const struct span *homes, struct libbind_error **error)
{
    unsigned tasks = placer->placement->task_count;
    struct items items = {calloc(tasks, sizeof *items.list), tasks};
    int status = 0;

    if (!items.list)
        return fail_memory(error);
    for (unsigned task = 0; task < tasks; task++)
        items.list[task] = (struct item){.task = task,
                                         .cores = cores_needed(placer, task),
                                         .home = homes ? homes[task] : (struct span){0}};
    if (tasks_fit(placer)) {
        stretch(placer, items);
        place_items(placer, whole_pool(placer), items, LEVEL_NUMA);
    } else {
        status = place_on_cpus_as_cores(*placer, items, error);
    }
    free(items.list);
    return status;
}
