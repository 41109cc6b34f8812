/* Reads the memory part of a plan. Nothing here allocates. */
#pragma once

#include "plan/plan.h"

/* Returns the policy's mem=, or what stands in its place. */
enum mem memory_policy(const struct libbind_plan *plan);

/* Adds the NUMA nodes for a span of plan.cpus, or for those of them that are in `only`. */
void memory_nodes(const struct libbind_plan *plan, struct span cpus, const struct set *only,
                  struct set *nodes);

void memory_free(struct memory_plan *memory);
