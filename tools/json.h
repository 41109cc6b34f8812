#pragma once

#include <libbind.h>

/* Prints a plan as JSON, holding one task in memory at a time. Returns an exit status. */
int print_json(const struct libbind_plan *plan, const struct libbind_policy *policy);
