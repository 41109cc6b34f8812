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
const struct options *options_given(void);
void options_clear(void);
