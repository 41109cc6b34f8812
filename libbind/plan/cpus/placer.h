/* The working state of placement, whose words are these:
 *
 *   pool    the cores that the step and its policy allow; a core here is an index of the pool
 *   region  a run of the pool's cores, such as a cache, a domain or a package
 *   size    what the user gives each task, by threads= or by CPUs per task
 *   need    what a mask must hold: the size and its spare cores, the floor, or a fair share
 *   place   to give a task its mask */
#pragma once

#include "plan/cpus/placement.h"

#include <stdint.h>

/* One usable core. */
struct pool_core {
    struct span cpus; /* its usable CPUs, in placement.cpus */
    unsigned core;    /* the node's */
};

struct region {
    struct span cores;
    unsigned tasks;
    unsigned room;  /* the most tasks that it can take */
    unsigned heap;  /* not about this region: one entry of the heap that distribute_tasks() keeps */
    unsigned least; /* the tasks that it had before distribute_over_packages() */
};

struct regions {
    struct region *list;
    unsigned count;
};

/* Regions are kept in one list for each level, and in these two. */
enum {
    LIST_BESIDE_GPUS = LEVEL_NODE + 1,
    LIST_OF_TIES, /* for distribute_over_packages() */
    LIST_COUNT,
};

struct need {
    unsigned count;   /* of cores, for the largest task; 0 where the tasks divide the pool */
    bool in_cpus;     /* `count` counts CPUs instead */
    bool exact;       /* a mask ends after `count` CPUs, even inside a core */
    bool in_rows;     /* for count_fitting(): a core can be divided between tasks */
    bool has_spares;  /* `count` includes the spare cores */
    bool stretches;   /* a task also takes its part of what is left over */
    enum level grain; /* a mask holds whole ones of these: cores or domains */
};

/* Why the tasks keep the masks that they were launched with. */
enum kept {
    KEPT_NOT,
    KEPT_OFF,
    KEPT_BY_USER,
    KEPT_SAFE,
    KEPT_IN_DOUBT,
    KEPT_LONE_TASK,
    KEPT_UNEQUAL_TASKS,
    KEPT_FOR_FLOOR,
    KEPT_FOR_PACKAGES,
};

struct placer {
    const struct libbind_node *node;
    const struct libbind_policy *policy;
    const struct libbind_step *step;
    const struct step_gpus *step_gpus;
    const struct loads *loads; /* may be NULL */
    struct notes *notes;
    struct placement *placement;
    enum kept kept;
    unsigned floor;        /* the fewest CPUs that a task should have */
    unsigned user_threads; /* the user's own OMP_NUM_THREADS, or 0 */
    unsigned threads;      /* the most that threads= gives a task; 0 where the floor outranks it */
    bool sizes_differ;     /* under threads= */
    unsigned spare;        /* the policy's, or 0 where the site's gives way */
    struct span *launched; /* each task's mask from the launcher, in placement.cpus; or empty */
    bool masks_known;      /* none of those is empty */
    unsigned gpus_bound;   /* the GPUs that the launcher has bound any task to */

    struct set allowed; /* the usable CPUs */
    struct pool_core *cores;
    unsigned core_count;
    unsigned domain_count;
    unsigned narrowest_core; /* in usable CPUs */
    unsigned widest_core;

    struct need need;
    bool compact;
    bool one_by_one; /* the tasks differ, and each was placed under its own number */
    bool numbered;   /* the tasks' GPUs have decided their order */
    unsigned placed; /* equal tasks are placed along the CPUs, and numbered later */

    /* LIST_COUNT lists, each with room for a region for each core or GPU. Where each CPU stands as
     * a core, there is too little room to split at LEVEL_CORE. */
    struct region *lists;
    unsigned list_length;
};

/* pool.c */

/* Finds the usable cores and fills placement.cpus with their CPUs. */
int pool_build(struct placer *placer, struct libbind_error **error);

/* Makes the pool those of the usable cores that are in `only`, a set of the node's, or with NULL
 * all of them. Masks given before then mean nothing. */
void pool_fill(struct placer *placer, const struct set *only);

/* Returns a number that is equal for the node's cores in one region of a level. */
unsigned level_key(const struct libbind_node *node, unsigned core, enum level level);

/* least-loaded.c */

/* Narrows the pool to the cores that other steps have claimed least, as far as the tasks fit. */
int prefer_least_loaded(struct placer *placer, struct libbind_error **error);

/* regions.c */

static inline struct span whole_pool(const struct placer *placer)
{
    return (struct span){0, placer->core_count};
}

/* Returns the CPUs of a run of cores, in placement.cpus. */
struct span cpus_of(const struct placer *placer, struct span cores);

static inline bool meets_need(const struct placer *placer, struct span cores, struct need need)
{
    return (need.in_cpus ? cpus_of(placer, cores) : cores).count >= need.count;
}

/* Returns the mask of a task on a run of cores that meets its need. */
static inline struct span mask_on(const struct placer *placer, struct span cores, struct need need)
{
    struct span cpus = cpus_of(placer, cores);

    return (struct span){cpus.first, need.exact ? need.count : cpus.count};
}

/* Returns the node's cores from the first of a run to its last. */
struct span node_cores_of(const struct placer *placer, struct span cores);

/* Returns the end of the region of a level that opens at `first`, or `end` if that is sooner. */
unsigned region_end(const struct placer *placer, unsigned first, unsigned end, enum level level);

/* Returns one of the placer's lists, emptied. */
static inline struct regions empty_list(const struct placer *placer, unsigned list)
{
    return (struct regions){placer->lists + list * placer->list_length, 0};
}

/* Adds the regions of a level in a run of cores, with no tasks and no room. */
void add_regions(const struct placer *placer, struct span cores, enum level level,
                 struct regions *regions);

/* Returns the same in the level's own list, which lasts until the next split at that level. */
struct regions split_cores(const struct placer *placer, struct span cores, enum level level);

/* Returns the end of the regions, from `first` on, that open in one package. */
unsigned package_end(const struct placer *placer, struct regions regions, unsigned first);

/* Adds tasks to regions, within their room, until they hold `total`: each to the region that it
 * leaves emptiest for its cores, or with `fill` to the first. Returns false, changing nothing, if
 * there is not the room. */
bool distribute_tasks(struct region *regions, unsigned count, unsigned total, bool fill);

/* The same, but ties go to the package with the fewest tasks. It may lower the regions' room. */
bool distribute_over_packages(const struct placer *placer, struct regions regions, unsigned total,
                              bool fill);

void place_task(struct placer *placer, unsigned task, struct span cpus);

static inline void place_next(struct placer *placer, struct span cpus)
{
    place_task(placer, placer->placed++, cpus);
}

/* own-cores.c */

/* Counts the equal tasks with a need that a run of cores can hold. */
unsigned count_fitting(const struct placer *placer, struct span cores, struct need need);

/* Gives each region room for as many as it can hold, and returns the sum. */
unsigned find_room(const struct placer *placer, struct regions regions, struct need need);

/* Returns the smallest regions with room for all the tasks: domains, else packages, else the whole
 * run. Returns no regions if even that is too small. */
struct regions regions_to_hold(const struct placer *placer, struct span cores, unsigned tasks,
                               struct need need);

/* Places equal tasks on cores of their own. Returns false, placing none, if they do not fit. */
bool place_on_own_cores(struct placer *placer, struct span cores, unsigned tasks);

/* Returns the cores that the `fair` promise owes each task of the step. */
unsigned fair_share(const struct placer *placer);

/* shared-cores.c */

/* Places all the step's tasks, which outnumber the cores. */
void place_in_layers(struct placer *placer);

/* Gives all the step's tasks the CPUs that they need, on cores that they may share. Returns false
 * if they do not fit. */
bool place_on_own_cpus(struct placer *placer);

/* one-by-one.c */

/* Returns the cores, or with `in_cpus` the CPUs, that all the tasks need together. */
uint64_t total_need(const struct placer *placer, bool in_cpus);

/* Places tasks that differ, whose total need the pool holds. `homes` may be NULL, or has the node's
 * cores that each task should run beside; an empty span for none. */
int place_one_by_one(struct placer *placer, const struct span *homes, struct libbind_error **error);

/* masks.c */

/* Returns a size, in the need's unit, with the spare cores if the need has those. */
unsigned with_spares(const struct placer *placer, unsigned size);

/* Whether the pool has cores of its own for every task's need. */
bool tasks_fit(const struct placer *placer);

/* Settles `need` from the policy and the step. */
int find_need(struct placer *placer, struct libbind_error **error);

/* Places all the step's tasks without regard to GPUs. */
int place_on_cpus(struct placer *placer, struct libbind_error **error);

/* threads.c */

/* Returns the cores, or with `in_cpus` the CPUs, in the smallest mask, less any spare ones. */
unsigned smallest_mask(const struct placer *placer, bool in_cpus);

/* Gives the placed tasks their spare CPUs and their thread counts. */
int count_threads(struct placer *placer, struct libbind_error **error);

/* notes.c */

/* Says how the tasks share the pool. */
void explain_masks(const struct placer *placer);

void explain_idle_cores(const struct placer *placer);

/* keep.c */

/* Returns why the masks are kept, as far as the policy and the step alone can say. */
enum kept kept_from_the_start(const struct libbind_policy *policy, const struct libbind_step *step);

/* Returns the fewest CPUs that each task should have. */
unsigned find_floor(const struct placer *placer);

/* Where the tasks must stay on the launcher's packages, numbers the placed tasks so that they do,
 * or else sets `kept`. */
int hold_to_packages(struct placer *placer, struct libbind_error **error);

/* Gives the tasks the launcher's masks, traded where that is allowed, and says why. */
void keep_masks(struct placer *placer);

/* launched.c */

/* Fills `launched`, `masks_known` and `gpus_bound`. */
int read_launched(struct placer *placer, struct libbind_error **error);

/* Whether every task has a mask from the launcher, and no two of those share a CPU. */
bool masks_are_disjoint(const struct placer *placer);

/* Returns the GPUs that the launcher bound a task to, in step_gpus.task_gpus; but none for a task
 * that was given all that its fellows have. */
struct span own_gpus(const struct placer *placer, unsigned task);

/* Counts the task's own GPUs that have a CPU of `mask` beside them. */
unsigned count_gpus_beside(const struct placer *placer, unsigned task, struct span mask);

/* trade.c */

/* Has tasks swap their masks in `launched` to be beside their GPUs. Returns whether any did. */
bool trade_masks(struct placer *placer);

/* gpus.c */

/* Whether a list such as gpu=1*4,0 is in force. */
static inline bool gpus_are_listed(const struct placer *placer)
{
    return placer->step_gpus->mode == GPU_COUNT && placer->step_gpus->count &&
           placer->policy->task_gpus.count > 1;
}

/* Whether some tasks cannot take each other's masks. */
static inline bool tasks_differ(const struct placer *placer)
{
    return placer->sizes_differ || gpus_are_listed(placer);
}

static inline bool takes_gpus(const struct placer *placer, unsigned task)
{
    return !gpus_are_listed(placer) || task_number(&placer->policy->task_gpus, task);
}

/* Gives the placed tasks their GPUs, and places them again where that brings them nearer. */
int place_with_gpus(struct placer *placer, struct libbind_error **error);

/* order.c */

/* Sorts the tasks by `keys`, which are below `limit`, keeping the order of equals. Then, with
 * `wanted`, hands task i the next of those whose key is wanted[i]. */
int renumber(struct placement *placement, const unsigned *keys, unsigned limit,
             const unsigned *wanted, struct libbind_error **error);

/* Numbers the tasks as order= says. */
int order_tasks(struct placer *placer, struct libbind_error **error);
