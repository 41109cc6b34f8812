/* The two things asked of slurmctld. Neither is part of an ordinary launch. */
#pragma once

#include "job.h"

/* Gives the node as slurm.conf declares it, asking once and then keeping it in `directory`. */
void controller_declaration(const char *directory, struct declaration *declaration);

/* Drops what is kept for the nodes under `state`. A new declaration needs slurmd restarted. */
void controller_forget(const char *state);

/* Ends the step on all its nodes, in every component. */
void controller_end_step(const struct job *job);
