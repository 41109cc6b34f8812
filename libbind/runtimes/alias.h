/* Preloads a library into tasks that did not ask for it, and that may run in a container.
 *
 * The dynamic loader complains of a preloaded file that it cannot find, but says nothing of a
 * missing directory. So the library is preloaded under the name of one that every glibc has and few
 * programs use, from a directory that is searched first. Without that directory the task gets
 * glibc's own, which does nothing. */
#pragma once

#include "runtimes/variables.h"

#include <limits.h>

/* Writes the path of the directory `name` beside the multiplexer. Returns false if LD_LIBRARY_PATH
 * cannot hold it. */
bool alias_directory(const struct libbind_step *step, const char *name, char directory[PATH_MAX]);

/* Where a task is given several directories, only the last one's library is preloaded. */
void alias_preload(struct variables *variables, const char *name);
