/* Runs the stages of a plan. */
#pragma once

#include "plan/plan.h"

/* As libbind_plan_new(), round `claims` in place of the step's own. */
struct libbind_plan *plan_make(const struct libbind_node *node, const struct libbind_policy *policy,
                               const struct libbind_step *step, const struct libbind_claims *claims,
                               struct libbind_error **error);
