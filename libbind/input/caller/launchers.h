/* What each launcher tells its tasks, and which of them started this process. */
#pragma once

#include "input/caller/process.h"

struct launcher {
    const char *name;

    /* Variables. A task of this launcher has the first two, and any other may be NULL. */
    const char *local_rank;
    const char *rank;
    const char *other_rank; /* stands for `rank` in some modes */
    const char *local_count;
    const char *count;   /* of the tasks on all nodes */
    const char *nodes;   /* that they are on */
    const char *step[3]; /* together they name the step, on all its nodes */

    const char *process;     /* a pattern for the name of its process on a node */
    const char *step_option; /* that process's option that names the step, if no variable does */
    const char *unbind;      /* how to stop it narrowing a task's mask */
    bool needs_unbound; /* its process may have other jobs' CPUs too, so tasks must come unbound */

    /* Counts the node's tasks, in place of `local_count`. Returns 0 if it cannot. */
    unsigned (*count_tasks)(void);
};

/* Where the process tree cannot tell two apart, the earlier is taken for the inner. */
enum {
    TORCHRUN,
    OPEN_MPI,
    HYDRA, /* MPICH's launcher, and Intel MPI's */
    FLUX,
    PALS,
    SLURM,
    LAUNCHER_COUNT,
};

extern const struct launcher launchers[LAUNCHER_COUNT];

/* Returns the innermost launcher, or NULL, and stores its process on this node: 0 if that is not in
 * sight. `local` says whether its local rank and count are needed too. */
const struct launcher *launcher_find(bool local, pid_t *process);

/* Returns the value that the launcher gave one of its variables, or NULL. */
const char *launcher_value(const char *name);

/* Returns the caller's rank over all nodes, as the launcher gave it. */
const char *launcher_rank(const struct launcher *launcher);

/* Adds a name that the step's tasks agree on. */
void text_add_step_name(struct text *text, const struct launcher *launcher, pid_t process);

/* Reads a decimal number, with spaces round it allowed. Returns false for NULL too. */
bool read_decimal(const char *text, unsigned *number);
