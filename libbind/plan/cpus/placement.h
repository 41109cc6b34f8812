/* The stage that gives each task its CPUs, its thread count and its GPUs. */
#pragma once

#include "base/notes.h"
#include "claims/loads.h"
#include "plan/step-gpus.h"

struct task {
    struct span cpus;     /* its mask, in placement.cpus */
    struct span own_cpus; /* the same before bind= widened it */
    struct span cores;    /* the node's, from the first of own_cpus to the last */
    struct span gpus;     /* in placement.gpus, ascending */
    unsigned threads;     /* 0 where it is to have no count */
    unsigned spare_cpus;  /* the last of own_cpus, which spare= leaves out of its threads */
};

struct placement {
    const struct libbind_node *node;
    struct task *tasks;
    unsigned task_count;
    unsigned step_cores; /* the cores that the step holds, used or not */
    unsigned *cpus;      /* indexes of the node's CPUs: the usable ones, then any lists */
    unsigned usable_cpus;
    unsigned *gpus;        /* indexes of the node's GPUs */
    bool keeps_cpus;       /* the masks are the launcher's; one not known is all the usable CPUs */
    bool traded;           /* but some tasks have each other's */
    bool sized;            /* by threads= or by CPUs per task */
    bool threads_are_cpus; /* a thread takes a hardware thread, not a core */
    bool hands_off;   /* the tasks may be pools, shells or launchers: no thread variable is set */
    bool claims_cpus; /* later steps should keep clear of the tasks' own CPUs */
    bool claims_gpus;
    struct set reserved; /* by the site: taken even from masks that are not ours */
};

/* What placement needs beyond the inputs. */
struct placement_facts {
    const struct step_gpus *gpus;
    const struct loads *loads; /* other steps' claims; may be NULL */
    unsigned user_threads;     /* the user's own OMP_NUM_THREADS, or 0 */
};

/* Fills `placement`, which starts as {0} and is cleared by the caller in any case. */
int place_tasks(const struct inputs *inputs, const struct placement_facts *facts,
                struct placement *placement, struct notes *notes, struct libbind_error **error);

void placement_clear(struct placement *placement);

/* Whether a task's mask is known: one that the user binds may not be. */
static inline bool task_mask_known(const struct placement *placement, const struct task *task)
{
    return !placement->keeps_cpus || task->cpus.first >= placement->usable_cpus;
}

/* Returns the numbers by which a claim lists a GPU. They count tiles, so that a step that takes
 * whole cards and one that takes tiles keep clear of each other. */
struct span gpu_claim_numbers(const struct libbind_node *node, unsigned gpu);

/* Adds the OS numbers of a span of placement.cpus to a set. */
void placement_cpu_set(const struct placement *placement, struct span cpus, struct set *set);
