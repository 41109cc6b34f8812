/* The two things asked of slurmctld. Neither is part of an ordinary launch. */
#pragma once

#include "job.h"

/* Gives the node as slurm.conf declares it. Returns false if that takes more than two seconds. */
bool controller_ask_declaration(struct declaration *declaration);

/* The same, but the answer is kept for a while in `directory`, and so may be a minute old. */
void controller_declaration(const char *directory, struct declaration *declaration);

/* Drops what is kept for the nodes under `state`. */
void controller_forget(const char *state);

/* Ends the step on all its nodes, in every component. Returns whether slurmctld answered. With
 * `persist`, it goes on asking for ten minutes. */
bool controller_end_step(const struct job *job, bool persist);
