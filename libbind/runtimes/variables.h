/* One task's changes to the environment. */
#pragma once

#include "input/environment.h"

/* Starts as {.step = STEP, .task = TASK}. */
struct variables {
    const struct libbind_step *step;
    unsigned task;
    struct variables *from_files; /* values that a runtime's files gave, kept for the next task */
    struct change *changes;
    size_t count;
    bool failed;
};

/* Undoes what an outer launch set and this one has not. Then returns the changes or, if `whole`,
 * the environment with them made, as libbind_plan_variables() does. */
char **variables_pack(struct variables *variables, bool whole, struct libbind_error **error);

/* Frees the changes. */
void variables_clear(struct variables *variables);

/* Returns what an earlier change made of a variable, or else the user's value, or NULL. */
const char *variables_value(const struct variables *variables, const char *name);

/* None of these can fail: a failed allocation is reported when the task's variables are collected.
 * `name` must be a string constant. The last change to a name holds. */

/* Sets a variable unless the user did. An inner launch undoes it. */
void variables_offer(struct variables *variables, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets a variable in any case, to a value merged from the user's. An inner launch undoes it. */
void variables_replace(struct variables *variables, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts an item first in a colon-separated list, be that the user's or an earlier change's. An inner
 * launch undoes it. */
void variables_prepend(struct variables *variables, const char *name, const char *item);

/* Sets a variable in any case, or with NULL removes it. An inner launch knows it for ours but never
 * undoes it, since Slurm may have set it again to the same value: this is for GPU lists. */
void variables_impose(struct variables *variables, const char *name, const char *value);
