/* The working state of placement with GPUs. A GPU's quota is the number of tasks that are to run
 * beside it. gpus.c has a worked example. */
#pragma once

#include "plan/cpus/placer.h"

struct pool_gpu {
    unsigned gpu;      /* the node's; NONE stands in for tasks that are drawn to no GPU */
    struct span local; /* the node's cores beside it */
    struct span near;  /* the pool's; may be empty */
    struct span reach; /* the same as the node's cores, to compare with a task's */
    unsigned quota;
    unsigned load; /* other steps' claims on it */
};

enum holding {
    HOLD_OWN,    /* each task has GPUs that no other has */
    HOLD_SHARED, /* the GPUs form bundles, and the first of each has the bundle's quota */
    HOLD_FIXED,  /* the launcher or gpu=all has said which GPUs go with which task */
};

struct gpu_placer {
    struct placer *placer;
    /* Sorted by where `near` ends, narrowest first: one comes before any that encloses it. */
    struct pool_gpu *list;
    unsigned count;
    unsigned *takers; /* the tasks that take GPUs; "a task" below is an index of these */
    unsigned tasks;
    enum holding holding;
    unsigned each;  /* GPUs a task */
    unsigned extra; /* under HOLD_OWN, the tasks that have one more */

    /* The last match, in indexes of `list`. Under HOLD_OWN, how many GPUs each task has and whose
     * each GPU is; otherwise each task's GPU, and what is left of each quota. */
    unsigned *per_task;
    unsigned *per_gpu;
    bool all_beside; /* every GPU is known to be beside its tasks */

    unsigned *wanted; /* under HOLD_FIXED, the GPU in `list` that each task is to run beside */
};

static inline struct task *taker(const struct gpu_placer *gpus, unsigned task)
{
    return &gpus->placer->placement->tasks[gpus->takers[task]];
}

/* Returns a task's fixed GPUs, in placement.gpus: the launcher's list, or else one in turn. */
static inline struct span fixed_gpus(const struct gpu_placer *gpus, unsigned task)
{
    const struct step_gpus *step_gpus = gpus->placer->step_gpus;

    return step_gpus->task_gpus.spans ? step_gpus->task_gpus.spans[task]
                                      : (struct span){task % step_gpus->count, 1};
}

/* Equal tasks that share cores are on every core already. */
static inline bool tasks_can_move(const struct placer *placer)
{
    return placer->one_by_one || (!placer->placement->keeps_cpus && !gpus_are_listed(placer) &&
                                  placer->placement->task_count <= placer->core_count);
}

/* gpu-quotas.c */

/* Each fills `list`, and decides how the tasks hold GPUs and each GPU's quota: where it is settled
 * which GPUs go with which task, and where only their number is. */
void set_fixed_quotas(struct gpu_placer *gpus);
void set_counted_quotas(struct gpu_placer *gpus);

/* Returns the end of the run of GPUs, from `first`, that are beside the same cores. */
unsigned neighbours_end(const struct gpu_placer *gpus, unsigned first);

/* gpu-near.c */

/* Places every task again, each quota on its GPU's cores. Returns false if they do not fit so, and
 * then the tasks have no masks. */
bool place_beside_gpus(const struct gpu_placer *gpus);

/* Places every task again, with its size, in the smallest regions that hold them all and as near to
 * its GPU as it can be. Returns false if they cannot have cores of their own. It overwrites
 * `per_task`, so match the GPUs again afterwards. */
bool place_towards_gpus(const struct gpu_placer *gpus);

/* gpu-match.c */

/* Returns how far some of the node's cores are from a GPU, for comparing only: 0 beside it. */
unsigned gpu_distance(const struct gpu_placer *gpus, struct span cores, unsigned gpu);

/* Sums the distances from the tasks to the GPU that `per_task` has for each. */
uint64_t quota_distance(const struct gpu_placer *gpus);

/* Matches the GPUs to the tasks where they now are, and returns the sum of their distances. */
uint64_t match_gpus(const struct gpu_placer *gpus);

/* gpu-notes.c */

/* Says how near the tasks came to their GPUs, and which are shared or unused. */
void explain_gpus(const struct gpu_placer *gpus);
