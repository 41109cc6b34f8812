/* Audits each node of a Slurm job, by running this program there in a step of the job. */
#pragma once

#include "job-id.h"

#include <jansson.h>

/* Adds each node's audit to `nodes`. `options`, which end with NULL, go to the audits. Returns an
 * exit status, which is a failure if any node did not answer. */
int audit_job(const struct job_id *job, const char *const *options, json_t *nodes);

/* Reads the value of --job, in any form that squeue prints. Returns an exit status. */
int find_job(const char *text, struct job_id *id);
