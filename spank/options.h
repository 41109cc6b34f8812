/* The options that the plugin adds to srun, sbatch and salloc. */
#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

/* Where sbatch and salloc leave their --bind-policy for the job's steps. */
#define JOB_POLICY_VARIABLE "SLURM_SPANK__SLURM_SPANK_OPTION_bind_policy_bind_policy"

/* The last value of each option, or NULL. Those that reach slurmstepd are unchecked. */
struct options {
    char *policy;
    char *mpibind;
    bool inherited; /* the policy came only from the command's environment */
    bool lost;      /* for want of memory */
};

void options_register(spank_t spank, bool with_mpibind);

/* Warns if Slurm will pass over a policy that was written for this component or the one before. */
void options_end_component(void);

/* Prints the help and exits if that is the command's only argument. sbatch reads a script, from the
 * terminal if none is named, before it shows a plugin its options. */
void options_answer_lone_help(void);

const struct options *options_given(void);
void options_clear(void);
