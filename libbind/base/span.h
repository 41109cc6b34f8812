/* The stated limits, arithmetic on counts, and the span that indexes every table of the library. */
#pragma once

#include <stdbool.h>

enum {
    MAX_TASKS = 65536,
    MAX_CPUS = 8192,         /* also bounds OS numbers, as in the kernel */
    MAX_MEMORY_NODES = 1024, /* likewise */
    MAX_GPUS = 1024,
    MAX_LISTED = 1 << 20, /* the CPUs, or GPUs, in all the lists that a launcher gives its tasks */
    MAX_STREAMS = 4096,
    MAX_RUNS = 1024, /* of equal numbers, in a list such as threads=16,16,1*4 */
    MAX_WAYS = 8,    /* the endpoints on one context: the driver's HFI1_MAX_SHARED_CTXTS */
    MAX_POLICY_BYTES = 4096,
    MAX_TOPOLOGY_BYTES = 16 << 20,
};

#define NONE ((unsigned)-1)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline unsigned least_of(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static inline unsigned most_of(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

/* A run of consecutive entries of some array. */
struct span {
    unsigned first;
    unsigned count;
};

static inline unsigned span_end(struct span span)
{
    return span.first + span.count;
}

static inline bool span_holds(struct span span, unsigned index)
{
    return index >= span.first && index < span_end(span);
}

static inline bool span_within(struct span inner, struct span outer)
{
    return inner.first >= outer.first && span_end(inner) <= span_end(outer);
}

static inline bool span_meets(struct span a, struct span b)
{
    return a.count && b.count && a.first < span_end(b) && b.first < span_end(a);
}
