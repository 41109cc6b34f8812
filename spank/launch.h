/* One step on one node, as slurmstepd carries it from hook to hook. Each task inherits a copy. */
#pragma once

#include "exchange.h"
#include "job.h"
#include "site.h"

#include <stdatomic.h>

/* What the site and the job want. */
struct request {
    struct libbind_policy *policy;
    bool given;     /* the job gave a word, if only `verbose` */
    bool asks;      /* it gave one that changes the plan */
    bool asks_cpus; /* one of them chooses CPUs */
    bool asks_gpus; /* gpu= is among them */
    bool off;
    bool verbose;
    bool wrong; /* the job's words do not parse */
};

/* Shared by slurmstepd and all its tasks, of which the first to fail speaks for the node. */
struct task_failure {
    atomic_bool happened;
    atomic_bool reported;
};

struct launch {
    struct site site;
    bool site_is_wrong;
    char *site_mistake;
    struct job job;
    struct request request;

    /* What only root can get */
    char *directory;
    struct declaration declaration;
    struct libbind_node *node;
    struct libbind_ledger *ledger;
    struct libbind_error *ledger_error;

    struct libbind_step *step;
    struct libbind_plan *plan;
    bool simulated;         /* the node is described by a file, and is larger than this machine */
    const char *cpu_option; /* the option of Slurm's by which the user places tasks, or NULL */
    bool cpus_unknown;      /* so the masks stay Slurm's */
    struct numbers gpus;    /* the step's, by Slurm's numbers */
    struct exchange *exchange; /* for each task, which of them it has */

    struct task_failure *task_failure;
    unsigned tasks_ended;
    bool ending; /* slurmctld has been asked to end the step */
    bool failed;
    char *failure; /* why; NULL for want of memory */
    bool refused;  /* no task may run */
};

/* Each of these returns -1 after launch_fail(). */

/* report.c: records why the step has no plan, and returns -1. */
int launch_fail(struct launch *launch, const char *message);

/* Likewise, and frees `error`. NULL stands for a failed allocation. */
int launch_fail_with(struct launch *launch, struct libbind_error *error);

const char *launch_failure(const struct launch *launch);

/* request.c: fills launch.request. */
int request_resolve(spank_t spank, struct launch *launch);

/* request.c: whether a failure ends the step. A job that says `off` has asked for nothing. */
bool request_insists(const struct request *request);

/* step.c: fills launch.step and the fields below it. */
int step_describe(spank_t spank, struct launch *launch);

/* gpus.c: describes the step's GPUs, and prepares for Slurm to divide them. */
int gpus_describe(spank_t spank, struct launch *launch, struct libbind_error **error);

/* gpus.c, in each task: waits for the others, and returns whether Slurm has bound them to GPUs. All
 * get the same answer. */
bool gpus_are_bound(spank_t spank, struct launch *launch, unsigned task, bool *known);

/* gpus.c, after a `known` answer: tells the step which GPUs each task has. */
int gpus_describe_tasks(struct launch *launch, struct libbind_error **error);

/* report.c: prints a line for the user, which reaches slurmd's log too. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* report.c: tells the user why the step is refused, or runs without a plan. */
void report_failure(const struct launch *launch);

/* report.c: prints the plan's warnings, or under `verbose` its table. */
void report_plan(spank_t spank, const struct launch *launch);

/* report.c: puts what would have been done in slurmd's log. */
void report_log_only(const struct launch *launch);

/* task.c: binds the calling task. Here -1 ends it. */
int task_bind(spank_t spank, struct launch *launch);
