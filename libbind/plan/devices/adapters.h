/* The stage that gives each task its fabric adapters. */
#pragma once

#include "plan/cpus/placement.h"

struct adapter_plan {
    unsigned *list;       /* indexes of the node's adapters; entry i is i, and then come lists */
    struct span *of_task; /* in `list` */
};

/* Fills `adapters`, which starts as {0} and is cleared by the caller in any case. */
int adapters_choose(const struct inputs *inputs, const struct step_gpus *gpus,
                    const struct placement *placement, struct adapter_plan *adapters,
                    struct notes *notes, struct libbind_error **error);

void adapter_plan_clear(struct adapter_plan *adapters);
