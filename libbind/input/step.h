#pragma once

#include "input/policy/policy.h"

#include "input/node/node.h"

enum {
    REMEMBERED_LISTS = 64
};

/* A list for each task, as the launcher gave it. Equal lists mostly share one span. */
struct task_lists {
    struct span *spans; /* for each task, into `numbers`; NULL until any task has a list */
    struct span recent[REMEMBERED_LISTS]; /* by a hash of the list */
    unsigned *numbers;                    /* ascending for each task */
    unsigned count;
    unsigned capacity;
};

/* Gives one of `tasks` tasks its list. */
int task_lists_store(struct task_lists *lists, unsigned tasks, unsigned task, const struct set *set,
                     struct libbind_error **error);

void task_lists_clear(struct task_lists *lists);

struct libbind_step {
    unsigned tasks;
    bool has_cpus; /* otherwise the step has all the node's; likewise below */
    struct set cpus;
    bool has_memory;
    struct set memory;
    bool has_gpus;
    struct set gpus;                  /* the launcher's numbers, and from MAX_GPUS on `gpu_names` */
    char (*gpu_names)[GPU_NAME_SIZE]; /* the addresses and UUIDs that its lists hold */
    unsigned gpu_name_count;
    struct reserve reserve;
    unsigned cpus_per_task;
    unsigned job_cpus; /* what the job asked for each task */
    unsigned cpus_per_gpu;
    unsigned threads_per_core;
    unsigned most_tasks;
    unsigned nodes;
    uid_t user;
    bool unequal_tasks;
    bool is_launcher;
    bool launcher_ranks;
    bool keep_cpus;
    bool named_cpus; /* the user listed each task's CPUs, so its threads can be counted from them */
    bool keep_memory;
    bool keep_gpus;
    bool has_gpus_confined; /* otherwise the environment tells */
    bool gpus_confined;
    struct task_lists task_cpus;   /* the user's under keep_cpus, and otherwise the launcher's */
    struct task_lists listed_gpus; /* counted as `gpus` is; stages read step_gpus.task_gpus */
    char *name;                    /* each string may be NULL */
    char *program;
    char *launchers;
    char *mux;
    char *kept_by;
    char *doubt;
    char *gpu_files;
    const char *preload; /* a library for a launcher, under any policy; borrowed */
    char **environment;
    const struct libbind_claims *claims;
};

/* What every stage of a plan may read. */
struct inputs {
    const struct libbind_node *node;
    const struct libbind_policy *policy;
    const struct libbind_step *step;
};

/* Returns the address or UUID that a member of `gpus` stands for, or NULL for a plain number. */
const char *step_gpu_name(const struct libbind_step *step, unsigned id);

/* Whether the step's program is another launcher, whose children would inherit its variables. */
bool step_starts_launcher(const struct libbind_step *step);
