/* The few things that we need of Slurm's own configuration. */
#pragma once

#include <libbind.h>
#include <stdbool.h>

bool conf_has_affinity(void);

/* Returns the setting by which the site has Slurm bind this node's tasks in `partition`, or NULL.
 * `partition` may be NULL. */
const char *conf_site_binding(const char *partition);

/* A GPU that Slurm counts. A slice of a card has several files, and its card's is the first. */
struct gpu_files {
    char *first;
    char *last;
};

/* Returns the node's GPUs in Slurm's order, then one with NULL files; or NULL if the files are not
 * known. The caller passes them to conf_free_gpus(). */
struct gpu_files *conf_gpus(const struct libbind_node *node);

void conf_free_gpus(struct gpu_files *gpus);
