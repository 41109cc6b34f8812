/* What the ways out of a plan share. */
#pragma once

#include "plan/plan.h"

/* Refuses a NULL plan, or a task number that the plan does not have. */
int plan_check_task(const struct libbind_plan *plan, unsigned task, struct libbind_error **error);

/* Adds a task's LIBBIND_TASK_CPUS or LIBBIND_TASK_MEMORY_NODES to a set. */
void plan_task_set(const struct libbind_plan *plan, unsigned task, enum libbind_task_field field,
                   struct set *set);

/* Takes the site's reserved CPUs from a mask that is not ours. One that has nothing else gives way
 * to the step's others. */
void plan_free_reserved_cpus(const struct libbind_plan *plan, struct set *mask);
