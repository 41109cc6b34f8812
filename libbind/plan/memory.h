/* The stage that chooses the NUMA nodes that serve each core. */
#pragma once

#include "plan/cpus/placement.h"

struct memory_plan;

/* Sets `*result`, which borrows `placement` and which the caller frees in any case. */
int memory_choose(const struct inputs *inputs, const struct placement *placement,
                  struct memory_plan **result, struct notes *notes, struct libbind_error **error);

/* Returns the policy's mem=, or what stands in its place. */
enum mem memory_policy(const struct memory_plan *memory);

/* Adds the NUMA nodes for a span of placement.cpus, or for those of them that are in `only`. It
 * allocates nothing. */
void memory_nodes(const struct memory_plan *memory, struct span cpus, const struct set *only,
                  struct set *nodes);

void memory_free(struct memory_plan *memory);
