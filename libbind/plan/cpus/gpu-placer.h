/* The working state of placement with GPUs. */
#pragma once

#include "plan/cpus/seats.h"

enum holding {
    HOLD_OWN,    /* each task has GPUs that no other has */
    HOLD_SHARED, /* the GPUs are cut into bundles, and each task has a seat at one */
    HOLD_FIXED,  /* the launcher or gpu=all has said which GPUs go with which task */
};

struct gpu_placer {
    struct placer *placer;
    struct seatings seatings;
    enum holding holding;
    unsigned each;      /* GPUs a task */
    unsigned extra;     /* under HOLD_OWN, the tasks that have one more */
    unsigned *per_task; /* scratch */
    unsigned *per_gpu;  /* scratch, for each seating */
    struct span *fixed; /* under HOLD_FIXED, each task's GPUs */
    unsigned *wanted;   /* and the seating of the first of them */
};

/* Tasks that share cores are on every core already. */
static inline bool tasks_can_move(const struct placer *placer)
{
    return !placer->placement->keeps_cpus && placer->placement->task_count <= placer->core_count;
}

/* gpu-seating.c */

/* Whether it is settled which GPUs go with which task, so that only the CPUs can move. */
bool gpus_are_fixed(const struct placer *placer);

/* Decides how the tasks hold GPUs, and the seats that each GPU has. */
int seat_tasks(struct gpu_placer *gpus, struct libbind_error **error);

/* gpu-notes.c */

/* Says how near the tasks came to their GPUs, and which are shared or unused. */
void explain_gpus(const struct gpu_placer *gpus);
