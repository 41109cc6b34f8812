/* What each launcher tells its tasks, and which of them started this process. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    MAX_STEP_VARIABLES = 3
};

struct launch;

/* The hooks return an exit status. */
struct launcher {
    const char *name;

    /* Variables. A task of this launcher has the first two. */
    const char *local_rank;
    const char *rank;
    const char *other_rank;               /* stands for `rank` in some modes; NULL if none does */
    const char *local_count;              /* NULL if there is none */
    const char *count;                    /* of the tasks on all nodes; likewise */
    const char *size;                     /* CPUs for each task; likewise */
    const char *step[MAX_STEP_VARIABLES]; /* together they name the step, on all its nodes */
    const char *gpu_binding;              /* holds "gpu:HOW" if it divides the GPUs; likewise */

    const char *process;     /* the name of its process on a node, as an fnmatch() pattern */
    const char *step_option; /* that process's option that names the step, if no variable does */
    const char *unbind;      /* how to stop it narrowing a task's mask */

    /* Counts the node's tasks, in place of `local_count`. */
    int (*count_tasks)(unsigned *tasks);

    /* Widens `cpus` from this task's to the whole step's. */
    int (*find_cpus)(const struct launch *launch, unsigned tasks, hwloc_bitmap_t cpus);
};

struct launch {
    const struct launcher *launcher; /* NULL if none started this process */
    pid_t process;                   /* the launcher's own on this node; 0 if it is not in sight */
};

/* Finds the innermost launcher. */
struct launch launch_find(void);

/* Returns the rank on all nodes that the innermost launcher gave this process, or NULL. */
const char *launch_rank(void);

/* Strikes the launcher's rank variables from libbind's list of what it set, or the plan would undo
 * one that has by chance the value that an outer launch gave it. Returns an exit status. */
int launch_disown_variables(const struct launch *launch);

/* Counts the tasks that the launcher started on this node. Returns an exit status. */
int launch_count(const struct launch *launch, unsigned *tasks);

/* Whether the launcher has divided the GPUs among the tasks, each of which sees only its part. */
bool launch_binds_gpus(const struct launch *launch);

/* Returns a name that the step's tasks agree on, or NULL without memory. The caller frees it. */
char *launch_name(const struct launch *launch);

/* Reads a number from a variable. Returns false if `name` is NULL or it holds none. */
bool number_variable(const char *name, unsigned *number);
