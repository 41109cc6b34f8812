/* The GPUs that a step may use. runtimes/devices/gpu-choice.c finds them, and the stages read them.
 */
#pragma once

#include "input/step.h"

struct step_gpus {
    const struct libbind_node *node; /* with its GPUs as this step counts them; the plan's node */
    unsigned *list; /* those that tasks may be given: ascending, or as the user lists them */
    unsigned count;
    enum gpu_mode mode;          /* the policy's, or GPU_KEEP where the user's own choice stands */
    unsigned per_task;           /* under GPU_COUNT */
    struct task_lists task_gpus; /* the step's, as indexes of `node`'s GPUs */
    bool confined;               /* a device cgroup hides all but the step's */

    const struct libbind_policy *policy;
    const struct libbind_step *step;
    struct notes *notes;
};
