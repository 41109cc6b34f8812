/* What the kernel tells of other processes. One that is gone or hidden has nothing to tell. */
#pragma once

#include "base/set.h"

#include <sys/types.h>

/* Strings that each end with a NUL, as glibc's argz and envz functions take them. */
struct words {
    char *text;
    size_t length;
};

/* Reads /proc/PID/`file`, such as "environ". The caller frees the text, which may be NULL. */
struct words process_read(pid_t pid, const char *file);

/* Returns the parent, or 0. */
pid_t process_parent(pid_t pid);

/* Patterns are those of fnmatch() with FNM_EXTMATCH. */

bool process_is_named(pid_t pid, const char *pattern);

/* Returns the first word that matches, or NULL. */
const char *words_find(struct words words, const char *pattern);

/* Whether the process started with each of these variables as the caller has it, set or not. A NULL
 * name is passed over. */
bool process_shares_variables(pid_t pid, const char *const *names, size_t count);

/* Reads the CPUs that the process may run on. */
bool process_cpus(pid_t pid, struct set *cpus);
