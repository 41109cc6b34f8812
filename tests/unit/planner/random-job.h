/* Seeded steps with sizes, spare cores and tiles, on a node where other steps hold claims. */
#pragma once

#include "random-node.h"
#include "support.h"

enum {
    MOST_JOB_TASKS = 16,
    MOST_TILES = 2 * MOST_GPUS,
};

/* What the job asks for, as numbers. The planner is given it as text. */
struct job {
    struct random_node machine; /* its GPUs are Intel cards of two tiles */
    bool has_core[MOST_CORES];
    unsigned core_load[MOST_CORES];
    unsigned tile_load[MOST_TILES];

    unsigned tasks;
    unsigned sizes[MOST_JOB_TASKS]; /* all 0 without threads= */
    unsigned gpus[MOST_JOB_TASKS];  /* all 0 without gpu=N */
    unsigned spare;
    unsigned floor; /* the CPUs that the job asked for each task */
    bool splits_gpus;
    bool tiles;
    bool compact;
};

void random_job_make(struct job *job, uint64_t seed);

/* The result borrows the job's node. */
struct planned plan_job(const struct job *job);

/* job-rules.c: returns the rule that a plan breaks, or NULL. A NULL plan is a refusal. */
const char *broken_job_rule(const struct job *job, const struct libbind_plan *plan);
