/* Lists of GPUs as the runtimes' variables hold them. */
#pragma once

#include "input/environment.h"
#include "runtimes/devices/gpu-choice.h"
#include "runtimes/devices/vendors.h"

/* Indexes of the node's GPUs, in the order in which a runtime counts them. */
struct gpu_list {
    unsigned count;
    unsigned gpus[MAX_GPUS];
};

/* Whether the launcher gave the step a GPU. */
bool gpu_allocated(const struct step_gpus *choice, unsigned gpu);

/* Lists a vendor's GPUs that its runtime finds when no variable hides any. */
void gpu_list_found(const struct step_gpus *choice, enum gpu_vendor vendor, struct gpu_list *list);

/* Narrows a list as the value of a variable does. Returns false, with the list unchanged, for a
 * value that names GPUs in some other way, such as by UUID. */
bool gpu_list_narrow(const struct step_gpus *choice, struct gpu_list *list, const char *value);

/* Writes the value that narrows a list to `gpus`, which are in it and in its order. */
void gpu_list_write(const struct step_gpus *choice, const struct gpu_list *list,
                    const unsigned *gpus, unsigned count, struct text *value);

/* Whether the variables count the step's GPUs from 0, as Slurm does inside a device cgroup. Where
 * that agrees with the node's numbers, the answer makes no difference. */
bool gpu_lists_show_cgroup(const struct step_gpus *choice);

/* Whether a variable holds a choice of the user's: it is set, not by an outer launch of ours, and
 * does not merely repeat the step's allocation. */
bool gpu_list_is_users(const struct step_gpus *choice, const char *name);

/* Whether a variable holds what an outer launch of ours gave the task that starts this step. A
 * launcher that allocates GPUs anew writes over that, if perhaps with the same value. */
bool gpu_list_is_inherited(const struct step_gpus *choice, const char *name);
