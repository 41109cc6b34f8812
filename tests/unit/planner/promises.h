/* The placement promises of bind-policy(7), checked from their definitions by brute force. Each
 * function returns the name of a promise that the plan breaks, or NULL. */
#pragma once

#include "plan/plan.h"

/* For `auto` and `gpu=split`, with no size. */
const char *broken_promise(const struct libbind_plan *plan);

/* rules.c: what holds under any policy. */
const char *broken_rule(const struct libbind_plan *plan);
