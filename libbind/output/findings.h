/* What is wrong with a step's masks, under the names that `bind-policy audit` uses too. */
#pragma once

#include "plan/plan.h"

enum finding {
    THREADS_EXCEED_CPUS,
    CPUS_SHARED,
    CORES_IDLE,
    UNBOUND,
    GPU_FAR,
    ADAPTER_FAR,
    CONTEXTS_SHORT,
    MASK_SHRANK,
    FINDING_COUNT,
};

extern const char *const finding_names[FINDING_COUNT];

/* A step as it runs: under a plan or, with `applied` false, as its launcher made it. */
struct outcome {
    const struct libbind_node *node;
    const struct libbind_step *step;
    const struct libbind_plan *plan; /* may be NULL unless `applied` */
    bool applied;
};

/* Fills `cpus` with a task's mask. */
void outcome_mask(const struct outcome *outcome, unsigned task, struct set *cpus);

/* Returns a bit for each finding. */
unsigned outcome_findings(const struct outcome *outcome);
