/* A plan, and the stages that fill it in. */
#pragma once

#include "input/node/node.h"
#include "input/step.h"
#include "runtimes/variables.h"

struct task {
    struct span cpus;     /* its mask, in plan.cpus */
    struct span own_cpus; /* the same before bind= widened it */
    struct span cores;    /* the node's, from the first of own_cpus to the last */
    struct span gpus;     /* in plan.gpus, ascending */
    struct span adapters; /* in plan.adapters */
    unsigned threads;
};

struct note {
    enum libbind_note kind;
    char *text;
};

struct libbind_plan {
    const struct libbind_node *node;
    const struct libbind_step *step;
    const struct libbind_claims *claims; /* read only while planning; may be NULL */
    struct libbind_policy policy;
    struct task *tasks;
    unsigned task_count;
    bool starts_launcher;

    /* CPUs */
    unsigned step_cores; /* the cores that the step holds, used or not */
    unsigned *cpus;      /* indexes of the node's CPUs: the usable ones in order, then any lists */
    unsigned usable_cpus;
    bool keeps_cpus; /* the masks are not ours; one that is not known is all the usable CPUs */
    bool sized;      /* by threads= or by CPUs per task */
    bool threads_are_cpus; /* a thread takes a hardware thread, not a core */

    struct set reserved; /* by the site: taken even from masks that are not ours */

    struct memory_plan *memory;

    /* GPUs, as indexes of the node's */
    unsigned *step_gpus; /* those that tasks may be given: ascending, or as the user lists them */
    unsigned step_gpu_count;
    enum gpu_mode gpu_mode; /* the policy's, or GPU_KEEP where the user's own choice stands */
    bool gpus_confined;     /* a device cgroup hides all but the step's */
    unsigned *gpus;

    unsigned *adapters; /* indexes of the node's */
    struct fabric_plan *fabric;

    struct note *notes;
    unsigned note_count;
    bool failed; /* a note could not be allocated */
};

/* Whether a task's mask is known: one that the user binds may not be. */
static inline bool task_mask_known(const struct libbind_plan *plan, const struct task *task)
{
    return !plan->keeps_cpus || task->cpus.first >= plan->usable_cpus;
}

/* Plans round `claims` in place of the step's own. */
struct libbind_plan *plan_make(const struct libbind_node *node, const struct libbind_policy *policy,
                               const struct libbind_step *step, const struct libbind_claims *claims,
                               struct libbind_error **error);

/* Adds a note: a sentence with no capital and no full stop. A failure sets plan.failed. */
void plan_note(struct libbind_plan *plan, enum libbind_note kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refuses a task number that the plan does not have. */
int plan_check_task(const struct libbind_plan *plan, unsigned task, struct libbind_error **error);

/* Adds the OS numbers of a span of plan.cpus to a set. */
void plan_cpu_set(const struct libbind_plan *plan, struct span cpus, struct set *set);

/* The stages, in order. Under `off` only place_tasks() and memory_choose() run. */

/* devices/: fills step_gpus, step_gpu_count and gpu_mode. */
int gpus_choose(struct libbind_plan *plan, struct libbind_error **error);

/* place/: fills the CPU fields, and each task's CPUs, cores, threads and GPUs. */
int place_tasks(struct libbind_plan *plan, struct libbind_error **error);

/* memory.c: fills plan.memory. */
int memory_choose(struct libbind_plan *plan, struct libbind_error **error);

/* devices/: fills plan.adapters and each task's span of it. */
int adapters_choose(struct libbind_plan *plan, struct libbind_error **error);

/* fabric/: fills plan.fabric, and moves a task's adapter where its unit has no room. */
int fabric_choose(struct libbind_plan *plan, struct libbind_error **error);
void fabric_free(struct fabric_plan *fabric);

/* What each runtime is told about one task. None is called under `off`. */
void openmp_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables);
void gpu_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables);
void adapter_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables);
void fabric_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables);
