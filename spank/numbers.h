/* The numbers that Slurm writes. Most come through the job's environment, so none is trusted. Any
 * text here may be NULL. */
#pragma once

#include "base/set.h"

/* Parses a decimal number that is the whole of `text`. */
bool parse_count(const char *text, unsigned *count);

/* Parses a list such as "0-3,8" that is not empty, and whose numbers are below `limit`. A
 * failure adds nothing to `numbers`. */
bool parse_list(const char *text, unsigned limit, struct set *numbers);

struct fullest {
    unsigned node;
    unsigned tasks;
};

/* Returns the first of the nodes that have the most tasks in a list such as "2(x3),5", or zeros. */
struct fullest fullest_node(const char *tasks_per_node);
