/* The binding that the user asked of Slurm itself, which wins over ours. Slurm overwrites the
 * variables that tell of it after user_init. */
#pragma once

#include "job.h"

/* Whether the user gave --cpu-bind=none. */
bool binding_is_none(spank_t spank);

/* Returns the option that keeps the tasks on the CPUs that Slurm chose, or NULL. */
const char *binding_cpu_option(spank_t spank, bool job_asks);

bool binding_has_memory(spank_t spank);

/* In a task that has moved: --mem-bind=local has bound it to the memory beside its former CPUs, so
 * this binds it to that beside its present ones. Returns 0 or an errno value. */
int binding_move_local_memory(spank_t spank);

/* Gives each task the CPUs that map_cpu or mask_cpu names for it, if all are among the step's. */
int binding_describe_masks(spank_t spank, const struct job *job, const struct numbers *step_cpus,
                           struct libbind_step *step, struct libbind_error **error);

/* Removes the variables that describe Slurm's masks, once these no longer hold. */
void binding_forget(spank_t spank);
