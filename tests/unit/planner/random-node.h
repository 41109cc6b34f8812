/* Seeded machines, as irregular as real ones get, built straight into the node's tables. */
#pragma once

#include "input/node/node.h"

#include <stdint.h>

enum {
    MOST_DOMAINS = 12,
    MOST_CORES = MOST_DOMAINS * 3 * 6,
    MOST_CPUS = MOST_CORES * 4,
    MOST_GPUS = 12,
};

struct random_node {
    struct libbind_node node;
    struct cpu cpus[MOST_CPUS];
    struct core cores[MOST_CORES];
    struct memory memories[2 * MOST_DOMAINS];
    struct gpu gpus[MOST_GPUS];
};

/* Returns a number from `low` to `high`. */
unsigned pick(uint64_t *seed, unsigned low, unsigned high);

void random_node_make(struct random_node *made, uint64_t *seed);

/* Returns a list of CPUs, cut as allocations are, or NULL for all. The caller frees it. */
char *random_cpus(const struct libbind_node *node, uint64_t *seed);

/* Returns a policy of several words. The caller frees it. */
char *random_policy(uint64_t *seed);
