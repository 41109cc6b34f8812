/* The step's environment, and whose each variable is.
 *
 * LIBBIND_SET records what a launch set, so that an inner launch can tell it from the user's. It
 * holds NAME=HASH items separated by commas, with '!' after one that is never undone. The hash
 * shows whether the user has changed the value since. LIBBIND_WAS_NAME holds a replaced value. */
#pragma once

#include "input/step.h"

#include <stdint.h>

#define OUR_VARIABLES "LIBBIND_SET"
#define FORMER_VALUE "LIBBIND_WAS_"

/* Returns a variable's value in the step's environment, whoever set it, or NULL. */
const char *step_variable(const struct libbind_step *step, const char *name);

/* Returns the value that the user or the site gave a variable, or NULL. What an outer launch of
 * ours set is not theirs: for such a variable this is the value that it had before. */
const char *user_variable(const struct libbind_step *step, const char *name);

/* The same, but NULL for an empty value too. */
const char *user_setting(const struct libbind_step *step, const char *name);

/* The same as a number, read as strtol() does; `fallback` where there is none. */
long user_number(const struct libbind_step *step, const char *name, long fallback);

/* Whether a variable still holds the value that an outer launch of ours gave it. */
bool variable_is_ours(const struct libbind_step *step, const char *name);

/* The rest is for writing LIBBIND_SET. In each, a name may be followed by '=' and anything. */

enum recording {
    UNRECORDED,
    UNDOABLE,
    LASTING,
};

/* Whether two entries, items or names are about the same variable. */
bool same_name(const char *a, const char *b);

/* Returns the value that a variable had before an outer launch replaced it, or NULL. */
const char *former_value(const struct libbind_step *step, const char *name);

/* Returns the item of LIBBIND_SET after `item`, or with NULL the first. Ends with NULL. */
const char *next_item(const struct libbind_step *step, const char *item);

/* Returns how an item marks its variable; UNRECORDED once the value is another. */
enum recording recording_of(const struct libbind_step *step, const char *item);

uint32_t hash_of_value(const char *value);
