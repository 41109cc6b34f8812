/* The working state of placement. Here a core is an index of the pool, not of the node. */
#pragma once

#include "plan/cpus/placement.h"

/* One usable core. */
struct pool_core {
    struct span cpus; /* its usable CPUs, in placement.cpus */
    unsigned core;    /* the node's */
};

/* A run of cores that tasks are dealt to. */
struct group {
    struct span cores;
    unsigned tasks;
    unsigned room; /* the most tasks that it can take */
    unsigned heap; /* deal()'s own */
};

/* What each task needs. */
struct size {
    unsigned need;    /* 0 where the tasks divide the cores */
    bool in_cpus;     /* `need` counts CPUs, not cores */
    bool exact;       /* a mask ends after `need` CPUs, even inside a core */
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
    struct notes *notes;
    struct placement *placement;
    enum kept kept;
    unsigned floor;        /* the fewest CPUs that a task should have */
    unsigned threads;      /* the policy's, or 0 where the floor outranks them */
    struct span *launched; /* each task's mask from the launcher, in placement.cpus; or empty */
    unsigned gpus_bound;   /* the GPUs that the launcher has bound any task to */
    struct pool_core *cores;
    unsigned core_count;
    unsigned domain_count;
    struct size size;
    bool compact;
    bool numbered;       /* the tasks' GPUs have decided their order */
    unsigned placed;     /* tasks are placed along the CPUs, and numbered later */
    struct group *stack; /* room for GROUP_DEPTH lists of a group for each core */
    unsigned stack_used;
};

enum {
    GROUP_DEPTH = 4
};

/* pool.c */

/* Finds the usable cores and fills placement.cpus with their CPUs. */
int pool_build(struct placer *placer, struct libbind_error **error);

/* Returns a number that is equal for the node's cores in one group of a level. */
unsigned level_key(const struct libbind_node *node, unsigned core, enum level level);

/* groups.c */

static inline struct span whole_pool(const struct placer *placer)
{
    return (struct span){0, placer->core_count};
}

/* Returns the CPUs of a run of cores, in placement.cpus. */
struct span cpus_of(const struct placer *placer, struct span cores);

/* Returns the end of the group of a level that opens at `first`, or `end` if that is sooner. */
unsigned group_end(const struct placer *placer, unsigned first, unsigned end, enum level level);

/* Cuts a run of cores into the groups of a level, on the stack, with no tasks and no room. */
struct group *groups_push(struct placer *placer, struct span cores, enum level level,
                          unsigned *count);
void groups_pop(struct placer *placer, unsigned count);

/* Adds tasks to groups, within their room, until they hold `total`: each to the group that it
 * leaves emptiest for its cores, or with `fill` to the first. Returns false, changing nothing, if
 * there is not the room. */
bool deal(struct group *groups, unsigned count, unsigned total, bool fill);

/* Gives the next task a mask. */
void place_next(struct placer *placer, struct span cpus);

/* divide.c */

/* Counts the tasks of the placer's size that a run of cores can hold, each on cores of its own. */
unsigned count_fitting(const struct placer *placer, struct span cores);

/* Places tasks on cores of their own. Returns false, placing none, if they do not fit. */
bool divide(struct placer *placer, struct span cores, unsigned tasks);

/* Returns the cores that the `fair` promise owes each task of the step. */
unsigned fair_share(struct placer *placer);

/* crowd.c */

/* Places all the step's tasks, which outnumber the cores. */
void crowd(struct placer *placer);

/* Places all the step's tasks on their number of CPUs, sharing cores. Returns false if they do not
 * fit. */
bool pack(struct placer *placer);

/* cpus.c */

/* Places all the step's tasks without regard to GPUs. */
int place_on_cpus(struct placer *placer, struct libbind_error **error);

/* Returns the cores, or with `in_cpus` the CPUs, in the smallest mask. */
unsigned smallest_mask(const struct placer *placer, bool in_cpus);

/* keep.c */

/* Returns why the masks are kept, as far as the policy and the step alone can say. */
enum kept kept_from_the_start(const struct libbind_policy *policy, const struct libbind_step *step);

/* Returns the fewest CPUs that each task should have. */
unsigned find_floor(const struct placer *placer, unsigned user_threads);

/* Where the tasks must stay on the launcher's packages, numbers the placed tasks so that they do,
 * or else sets `kept`. */
int hold_to_packages(struct placer *placer, struct libbind_error **error);

/* Gives the tasks the launcher's masks, traded where that is allowed, and says why. */
void keep_masks(struct placer *placer);

/* launched.c */

/* Fills `launched` and `gpus_bound`. */
int read_launched(struct placer *placer, struct libbind_error **error);

/* Whether every task has a mask from the launcher, and no two of those share a CPU. */
bool masks_are_disjoint(const struct placer *placer);

/* Returns the GPUs that the launcher bound a task to, in the step's task_gpus. */
struct span bound_gpus(const struct placer *placer, unsigned task);

/* Likewise, but none for a task that was given all that its fellows have. */
struct span own_gpus(const struct placer *placer, unsigned task);

/* Counts the task's own GPUs that have a CPU of `mask` beside them. */
unsigned count_gpus_beside(const struct placer *placer, unsigned task, struct span mask);

/* trade.c */

/* Has tasks swap their masks in `launched` to be beside their GPUs. Returns whether any did. */
bool trade_masks(struct placer *placer);

/* gpus.c */

/* Gives the placed tasks their GPUs, and places them again where that brings them nearer. */
int place_with_gpus(struct placer *placer, struct libbind_error **error);

/* order.c */

/* Sorts the tasks by `keys`, which are below `limit`, keeping the order of equals. Then, with
 * `wanted`, hands task i the next of those whose key is wanted[i]. */
int renumber(struct placement *placement, const unsigned *keys, unsigned limit,
             const unsigned *wanted, struct libbind_error **error);

/* Numbers the tasks as order= says. */
int order_tasks(struct placer *placer, struct libbind_error **error);
