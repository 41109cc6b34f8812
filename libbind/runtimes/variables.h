/* One task's changes to the environment, and whose each variable is. */
#pragma once

#include <libbind.h>
#include <stdbool.h>

struct variables;

/* Returns the value that the user or the site gave a variable, or NULL. What an outer launch of
 * ours set is not theirs: for such a variable this is the value that it had before. */
const char *user_variable(const struct libbind_step *step, const char *name);

/* Returns a variable's value in the step's environment, whoever set it, or NULL. */
const char *step_variable(const struct libbind_step *step, const char *name);

/* Whether a variable still holds the value that an outer launch of ours gave it. */
bool variable_is_ours(const struct libbind_step *step, const char *name);

/* None of these can fail: a failed allocation is reported when the task's variables are collected.
 * `name` must be a string constant. The last change to a name holds. */

/* Sets a variable unless the user did. An inner launch undoes it. */
void variables_offer(struct variables *variables, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets a variable in any case, to a value merged from the user's. An inner launch undoes it. */
void variables_replace(struct variables *variables, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets a variable in any case, or with NULL removes it. An inner launch knows it for ours but never
 * undoes it, since Slurm may have set it again to the same value: this is for GPU lists. */
void variables_impose(struct variables *variables, const char *name, const char *value);

/* Reports a failed allocation of the caller's. */
void variables_fail(struct variables *variables);
