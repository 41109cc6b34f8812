/* From the cores that Slurm allocated, in its own numbers, to the node's CPUs. */
#pragma once

#include "base/set.h"

/* The node as slurm.conf declares it; all 0 where that is not known. */
struct declaration {
    unsigned cores;
    unsigned threads_per_core;
    unsigned cpus;
    unsigned job_cpus; /* those left by core specialisation */
};

struct allocation {
    const char *cores; /* S_STEP_ALLOC_CORES */
    unsigned cpus;     /* S_JOB_NCPUS: what Slurm counts the step's cores as */
};

/* What else shows which CPUs are the step's. */
struct evidence {
    struct declaration declaration; /* beside masks, only one that is sure to be current */
    const struct set *masks;        /* all that task/affinity gave the tasks, or NULL */
    bool some_offline;              /* so Slurm may count CPUs that we do not */
};

/* Whether the allocation's numbers could be stale, or those of either cores or hardware threads. */
bool allocation_needs_declaration(const struct allocation *allocation, bool some_offline,
                                  const struct libbind_node *node);

/* Narrows `cpus`, those that the step's cpuset allows, to the step's. Returns false, with `cpus`
 * unchanged, where they cannot be told for certain. */
bool allocation_cpus(const struct allocation *allocation, const struct evidence *evidence,
                     const struct libbind_node *node, struct set *cpus);

/* Whether a job with these cores holds all that jobs can have of the node. */
bool is_whole_node(const char *job_cores, const struct declaration *declaration);

/* Gives all the node's CPUs. Fails only for want of memory. */
bool node_cpus(const struct libbind_node *node, struct set *cpus);
