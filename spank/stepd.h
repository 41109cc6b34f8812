/* One step on one node, as slurmstepd carries it from hook to hook. Each task inherits a copy. */
#pragma once

#include "conf.h"
#include "exchange.h"
#include "job.h"

#include <string.h>

/* How the user, or the site, asked Slurm to bind the step. Slurm overwrites the variables that tell
 * of it once it has forked the tasks. */
struct slurm_binding {
    const char *cause; /* the option or setting that keeps the tasks on Slurm's masks, or NULL */
    bool names_cpus;   /* by map_cpu or mask_cpu */
    unsigned size;     /* the step's own -c, or 0 */
};

struct slurm_gpus {
    struct gpu_files *files; /* the node's, or NULL */
    struct set numbers;      /* the step's, as Slurm counts them */
    char *outer_binding;     /* SLURMD_TRES_BIND, as an outer step left it */
};

struct stepd {
    struct job job;
    struct libbind_launch *launch;

    /* What only root can get */
    char *directory;
    struct declaration declaration;
    struct libbind_node *node;
    struct libbind_ledger *ledger;
    int record_file; /* or -1 */

    bool simulated; /* the node is described by a file, and is larger than this machine */
    bool some_offline;
    struct libbind_step *step;
    struct slurm_binding binding;
    struct slurm_gpus gpus;
    struct exchange *exchange; /* NULL where the tasks have nothing to plan */

    bool refused; /* before any task was forked */
    unsigned tasks_ended;
    bool tried_to_end;
    bool ended; /* slurmctld has heard that the step is to end */
};

/* The functions that take `error` return -1 when they fail, and leave it NULL for want of memory.
 */

/* request.c: gives the launch the job's and the step's policies, and what bears on them. */
void request_describe(spank_t spank, struct stepd *stepd);

/* request.c: adds MPIBIND_RESTRICT, once the site's default is settled. */
void request_limit(spank_t spank, struct stepd *stepd);

/* step.c: describes what is known before the tasks are forked. */
int step_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error);

/* cpus.c */
bool cpus_read_mask(pid_t pid, struct set *mask);
bool cpus_are_offline(void);

/* cpus.c, in the planner: describes the step's CPUs and each task's mask. */
int cpus_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error);

/* gpus.c: describes the step's GPUs. */
int gpus_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error);

/* gpus.c, in each task: finds its own GPUs. Returns whether Slurm divides the step's. */
bool gpus_find_own(spank_t spank, const struct stepd *stepd, struct set *own);

/* gpus.c, in the planner: describes each task's, from the exchange if Slurm has `divided` them. */
int gpus_describe_tasks(spank_t spank, struct stepd *stepd, bool divided,
                        struct libbind_error **error);

/* gpus.c, in each task: puts back what gpus_describe() took from the environment. */
void gpus_restore(spank_t spank, const struct stepd *stepd);

/* decide.c: records why the step cannot be described, and frees `error`. */
void decide_fault(struct stepd *stepd, struct libbind_error *error);

/* decide.c: lets the library decide, prints what it says, and writes the record. */
enum libbind_verdict decide(struct stepd *stepd, struct libbind_step *step);

/* record.c */
void record_open(struct stepd *stepd);
void record_write(const struct stepd *stepd);

/* task.c: binds the calling task. Returns false if it must not run. */
bool task_bind(spank_t spank, struct stepd *stepd);

static inline unsigned policy_flags(const struct stepd *stepd)
{
    return libbind_policy_flags(libbind_launch_policy(stepd->launch));
}

static inline bool job_gave(const struct stepd *stepd, const char *word)
{
    return libbind_policy_origin(libbind_launch_policy(stepd->launch), word) == LIBBIND_ORIGIN_JOB;
}

static inline bool launch_needs(const struct stepd *stepd, enum libbind_need need)
{
    return libbind_launch_needs(stepd->launch, stepd->node, stepd->step) & need;
}

/* Whether SLURM_CPU_BIND_TYPE has a word: srun's type before the fork, and slurmd's in a task. */
static inline bool cpu_bind_has(spank_t spank, const char *word)
{
    const char *type = job_variable(spank, "SLURM_CPU_BIND_TYPE");

    return type && strstr(type, word);
}
