/* The options that the plugin adds to srun, sbatch and salloc. */
#pragma once

#include "site.h"

#include <slurm/spank.h>

/* The values that reached slurmstepd, unchecked; NULL for an option not given. */
struct options {
    char *policy;
    char *mpibind;
    bool lost; /* for want of memory */
};

void options_register(spank_t spank, const struct site *site);

/* Prints the help and exits if that is the command's only argument. sbatch reads a script, from the
 * terminal if none is named, before it shows a plugin its options. */
void options_answer_lone_help(void);

const struct options *options_given(void);
void options_clear(void);
