/* A Slurm job or one of its steps, as squeue and sacct print it: 12, 12.0 or 12.batch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Slurm's own numbers for the steps that have names. */
#define STEP_INTERACTIVE 0xfffffffaU
#define STEP_BATCH 0xfffffffbU
#define STEP_EXTERN 0xfffffffcU

struct job_id {
    uint32_t job;
    uint32_t step;
    bool has_step;
};

/* Reads the value of --job. Returns an exit status. */
int job_id_read(const char *text, struct job_id *id);

bool job_id_covers(const struct job_id *id, uint32_t job, uint32_t step);

/* Reads a step's number or name. */
bool step_parse(const char *text, uint32_t *step);

/* Returns JOB.STEP. The caller frees it. */
char *step_name(uint32_t job, uint32_t step);
