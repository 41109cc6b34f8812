/* The GPUs that a step may use. runtimes/devices/ finds them, and the stages read them. */
#pragma once

#include "input/step.h"

struct step_gpus {
    /* The plan's node. Where the step counts tiles or slices, it has a GPU for each of those.
     * Everything below is an index of its GPUs. */
    const struct libbind_node *node;
    struct set given;            /* by the launcher */
    struct task_lists task_gpus; /* those that the launcher bound each task to */
    unsigned *list; /* those that tasks may be given: ascending, or as the user lists them */
    unsigned count;
    enum gpu_mode mode; /* the policy's, or GPU_KEEP where the user's own choice stands */
    unsigned per_task;  /* under GPU_COUNT */
    bool cards_unknown; /* some are slices that may be on any card, so none is known to be near */
    struct gpu_table *table; /* private to runtimes/devices/; NULL where GPUs play no part */
};
