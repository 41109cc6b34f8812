/* The step as SPANK shows it to slurmstepd. */
#pragma once

#include "allocation.h"
#include "numbers.h"

#include <slurm/spank.h>
#include <stdint.h>

struct job {
    uint32_t id;
    uint32_t step;
    uid_t user;
    uint32_t tasks; /* on this node */
    uint32_t nodes; /* of this component, in a heterogeneous step */
    uint32_t node;
    uint32_t cpus_per_task;
    bool heterogeneous;
    struct fullest fullest; /* it speaks for the step, as it meets every shortage that others do */
    const char *program;
    const char *job_cores;
    struct allocation allocation;
};

/* Its strings are Slurm's, and last as long as the step. */
bool job_read(spank_t spank, struct job *job);

/* Returns the number on this node of the task that a hook is called for, or NONE. */
unsigned job_task(spank_t spank, const struct job *job);

/* Returns the job's environment, valid until it next changes. The user can put anything in it. */
char **job_environment(spank_t spank);

/* Returns a variable of that environment, or NULL if it is unset or empty. */
const char *job_variable(spank_t spank, const char *name);

/* Returns a variable that holds a number, or 0. */
unsigned job_number(spank_t spank, const char *name);

/* Returns the job's partition, which the caller frees, or NULL. */
char *job_partition(spank_t spank);

/* Sets NAME=VALUE, or removes a bare NAME. */
bool job_change_variable(spank_t spank, const char *change);

/* Prints a line for the user, which reaches slurmd's log too. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns Slurm's name for this node. It comes from slurmstepd's own environment. */
const char *node_name(void);
