/* The calling process, as one task of a step that some launcher has already started.
 *
 * Each of the node's tasks describes the step for itself, so all must come to one description. */
#pragma once

#include "input/caller/launchers.h"
#include "input/step.h"

enum {
    CALLER_TEXTS = LIBBIND_SELF_PROGRAM + 1
};

/* The variable by which srun tells mpirun's daemons the option with which the user binds. */
#define MPIRUN_BINDING "LIBBIND_MPIRUN_BINDING"

struct caller {
    /* By enum libbind_self_text: what the front end was given, or NULL, and how one gives it. */
    char *texts[CALLER_TEXTS];
    char *options[CALLER_TEXTS];
    bool agent; /* mpirun started us unasked, so its own binding options are the user's choice */

    const struct launcher *launcher; /* NULL if none started this process */
    pid_t launcher_pid;              /* its own process on this node; 0 if that is not in sight */
    struct words daemon; /* the environment of a launcher's process that runs inside a job */
    unsigned task;       /* NONE for whichever number is free */
    struct libbind_step *step;
};

/* caller.c */

/* Finds the launcher, the task's number and the count, and makes the step. */
int caller_identify(struct caller *caller, struct libbind_error **error);

/* Fills in the rest of the step. */
int caller_describe(struct caller *caller, const struct libbind_node *node,
                    struct libbind_error **error);

/* Returns a variable in which Slurm describes this node, or NULL. */
const char *caller_job_variable(const struct caller *caller, const char *name);

/* The same as a number; 0 if there is none. */
unsigned caller_job_number(const struct caller *caller, const char *name);

/* Adds what to type in order to give a text, such as "--cpus LIST" for the `value` "LIST". */
void text_add_option(struct text *text, const struct caller *caller, enum libbind_self_text field,
                     const char *value);

void caller_clear(struct caller *caller);

/* cpus.c: widens the step's CPUs from this task's to all that the node's tasks may use. */
int caller_find_cpus(struct caller *caller, const struct libbind_node *node,
                     struct libbind_error **error);

/* gpus.c: gives the step the GPUs that Slurm or Flux gave it. */
int caller_find_gpus(struct caller *caller, struct libbind_error **error);

/* binding.c: what a user can tell mpirun about CPUs */

/* Adds the name of the option or variable with which the user has mpirun bind its ranks, if a
 * process of mpirun's has one, and returns whether it has. */
bool text_add_mpirun_binding(struct text *text, pid_t pid);

/* Likewise for the mpirun that started the caller, on whichever node that runs. */
void caller_find_binding(const struct caller *caller, struct text *option);

/* Whether Open MPI keeps its ranks to CPUs that its own process is not kept to. */
bool open_mpi_has_fence(pid_t pid);
