/* The plugin's part in sbatch and salloc. */
#pragma once

#include <libbind.h>

/* The job from whose environment this one took its policy. */
#define INHERITED_VARIABLE "SLURM_BIND_POLICY_INHERITED"

/* Adds to the environment that the job will have. `launch` may be NULL. */
void submit_prepare(struct libbind_launch *launch);

/* Makes the library's list of changes, which may be NULL, in our own environment, and frees it. */
void submit_change_variables(char **variables);
