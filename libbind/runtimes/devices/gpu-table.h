/* Works out which of the node's GPUs the launcher's numbers and names stand for. */
#pragma once

#include "base/notes.h"
#include "plan/step-gpus.h"

struct gpu_table {
    const struct libbind_step *step;
    struct set numbers;       /* the step's GPUs, as the launcher counts them over the node */
    unsigned count;           /* of all the launcher's numbers */
    struct span *entries;     /* for each of those, its GPUs in the plan's node */
    bool confined;            /* a device cgroup hides all but the step's */
    bool named;               /* the launcher lists UUIDs, and so do we */
    bool sliced;              /* the plan's node has the launcher's devices in place of the cards */
    bool files_of_slices;     /* the launcher names a file for each of those */
    bool tiled;               /* it has a GPU for each tile of an Intel card */
    struct libbind_node copy; /* the plan's node if it differs. It owns only its GPUs. */
};

/* These three run in order. step_gpus_clear() frees what they make. */

/* Sets the `table`, `node` and `given` of `gpus`, whose node so far is the machine. */
int gpu_table_make(struct step_gpus *gpus, const struct libbind_step *step, struct notes *notes,
                   struct libbind_error **error);

/* Puts each Intel card's tiles in its place. */
int gpu_table_split_tiles(struct step_gpus *gpus, struct libbind_error **error);

/* Sets `task_gpus` from the step's lists. */
int gpu_table_bind_tasks(struct step_gpus *gpus, struct libbind_error **error);
