#pragma once

#include "input/policy/policy.h"

/* A list for each task, as the launcher gave it. */
struct task_lists {
    struct span *spans; /* for each task, into `numbers`; NULL until any task has a list */
    unsigned *numbers;  /* ascending for each task */
    unsigned count;
    unsigned capacity;
};

struct libbind_step {
    unsigned tasks;
    bool has_cpus; /* otherwise the step has all the node's; likewise below */
    struct set cpus;
    bool has_memory;
    struct set memory;
    bool has_gpus;
    struct set gpus;
    struct reserve reserve;
    unsigned cpus_per_task;
    unsigned threads_per_core;
    unsigned nodes;
    uid_t user;
    bool keep_cpus;
    bool keep_memory;
    bool keep_gpus;
    bool has_gpus_confined; /* otherwise the environment tells */
    bool gpus_confined;
    struct task_lists task_cpus;
    struct task_lists task_gpus;
    char *name; /* each string may be NULL */
    char *program;
    char *launchers;
    char *mux;
    char **environment;
    const struct libbind_claims *claims;
};

/* Whether the step's program is another launcher, whose children would inherit its variables. */
bool step_starts_launcher(const struct libbind_step *step);
