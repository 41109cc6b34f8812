/* Audits each node of a Slurm job, by running this program there in a step of the job. */
#pragma once

#include "job-id.h"

#include <jansson.h>

enum {
    NO_GROUP = -1
};

/* What --job asks for. */
struct target {
    const char *text; /* as typed */
    struct job_id id;
    long group; /* of a heterogeneous job: 1 for 12+1 */
};

/* Adds each node's audit to `nodes`. `options`, which end with NULL, go to the audits. Returns an
 * exit status, which is a failure if any node did not answer. */
int audit_job(const struct target *target, const char *const *options, json_t *nodes);

/* Reads the value of --job, in any form that squeue prints. Returns an exit status. */
int find_job(const char *text, struct target *target);
