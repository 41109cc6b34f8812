/* The lists that Slurm writes. Most reach us through the job's environment, so none is trusted. */
#pragma once

#include <stdbool.h>

enum {
    MAX_NUMBERS = 8192 /* the library's limit on CPUs */
};

/* A set of CPUs, cores or GPUs, laid out as the kernel's masks are. Starts as {0}. */
struct numbers {
    unsigned long words[MAX_NUMBERS / (8 * sizeof(unsigned long))];
};

void numbers_add(struct numbers *numbers, unsigned number);
bool numbers_has(const struct numbers *numbers, unsigned number);
unsigned numbers_count(const struct numbers *numbers);

/* Returns the first member at or after `from`, or MAX_NUMBERS. */
unsigned numbers_next(const struct numbers *numbers, unsigned from);

void numbers_intersect(struct numbers *numbers, const struct numbers *other);
bool numbers_equal(const struct numbers *a, const struct numbers *b);

/* Parses "0-3,8"; "" is the empty set. NULL is not a list. */
bool numbers_parse(struct numbers *numbers, const char *list);

/* Returns the set as "0-3,8", or NULL for want of memory. The caller frees it. */
char *numbers_text(const struct numbers *numbers);

/* Parses a decimal number that is the whole of `text`, which may be NULL. */
bool parse_count(const char *text, unsigned *count);

/* Parses the item at `*list` of a map_cpu list, or with `masks` of a mask_cpu list, and moves
 * `*list` to the next, or to the list's end. */
bool parse_cpu_bind_item(const char **list, bool masks, struct numbers *cpus);

/* Returns the first of the nodes that have the most tasks in a list such as "2(x3),5", or 0. */
unsigned fullest_node(const char *tasks_per_node);
