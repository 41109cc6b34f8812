/* mpibind's option and variables, as policy words: see docs/mpibind.md. */
#pragma once

#include <stdbool.h>

#define MPIBIND_WORDS "on, off, verbose, smt:N, gpu[:0|1], greedy[:0|1] and visdevs"

/* Each returns false for what it does not know. Otherwise `*policy` is text that the caller frees,
 * or NULL for want of memory. */

/* Translates the value of --mpibind. */
bool mpibind_option_policy(const char *option, char **policy);

/* Translates MPIBIND_RESTRICT, and MPIBIND_RESTRICT_TYPE, which may be NULL. */
bool mpibind_restrict_policy(const char *list, const char *type, char **policy);
