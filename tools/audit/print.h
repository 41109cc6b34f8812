/* Prints audits for people. */
#pragma once

#include <jansson.h>

/* `nodes` is an array of what describe_node() gives. Those that are alike are printed once. */
void print_nodes(const json_t *nodes);

size_t count_findings(const json_t *node);
