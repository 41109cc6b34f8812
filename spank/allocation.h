/* From the cores that Slurm allocated, in its own numbers, to the node's CPUs. */
#pragma once

#include "lists.h"

#include <libbind.h>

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

/* Whether only the declaration can tell if the allocation numbers cores or hardware threads. */
bool allocation_is_ambiguous(const struct allocation *allocation, const struct libbind_node *node);

/* Narrows `cpus`, those that the step's cpuset allows, to the step's. Returns false, with `cpus`
 * unchanged, where they cannot be told for certain. */
bool allocation_cpus(const struct allocation *allocation, const struct declaration *declaration,
                     const struct libbind_node *node, struct numbers *cpus);

/* Whether a job with these cores holds all that jobs can have of the node. */
bool is_whole_node(const char *job_cores, const struct declaration *declaration);

/* Gives the CPUs of some of the node's cores or hardware threads, counted in hwloc's order. */
bool cpus_of_parts(const struct libbind_node *node, enum libbind_part part,
                   const struct numbers *indexes, struct numbers *cpus);
