/* Lists of GPUs as the runtimes' variables hold them. */
#pragma once

#include "input/environment.h"
#include "input/node/gpu-names.h"
#include "runtimes/devices/gpu-table.h"
#include "runtimes/devices/vendors.h"

/* Indexes of the node's GPUs, in the order in which a runtime counts them. */
struct gpu_list {
    unsigned count;
    unsigned gpus[MAX_GPUS];
};

/* Lists a vendor's GPUs that its runtime finds when no variable hides any. */
void gpu_list_found(const struct step_gpus *gpus, enum gpu_vendor vendor, struct gpu_list *list);

/* Narrows a list as the value of a variable does. Returns false, with the list unchanged, for a
 * value that cannot be read or has a UUID that is not known. */
bool gpu_list_narrow(const struct step_gpus *gpus, struct gpu_list *list, const char *value);

/* Writes the value that shows a vendor's runtime its own among `shown`, which are ascending, and
 * returns how many those are. `cards` says whether Level Zero counts cards or tiles. */
unsigned gpu_list_write(const struct step_gpus *gpus, enum gpu_vendor vendor, bool cards,
                        const unsigned *shown, unsigned count, struct text *value);

/* Whether the variables count the step's GPUs from 0, as Slurm does inside a device cgroup. */
bool gpu_lists_show_cgroup(const struct step_gpus *gpus);

/* Whether a variable holds a choice of the user's: it is set, not by an outer launch of ours, and
 * does not merely repeat the step's allocation. */
bool gpu_list_is_users(const struct step_gpus *gpus, const char *name);

/* Whether a variable holds what an outer launch of ours gave the task that starts this step. A
 * launcher that allocates GPUs anew writes over that, if perhaps with the same value. */
bool gpu_list_is_inherited(const struct step_gpus *gpus, const char *name);
