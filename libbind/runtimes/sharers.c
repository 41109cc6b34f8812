/* Loads the guard (share/) into tasks that share a context, so that one which opens late or again
 * does not silence the others.
 *
 * The dynamic loader complains of a preloaded file that it cannot find, as in any container. It
 * says nothing of a missing directory. So the guard is preloaded under the name of a library that
 * every glibc has and few programs use, from a directory that is searched first. Without that
 * directory the task gets glibc's own, which does nothing. */
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define GUARD_ALIAS "libanl.so.1"
#define UNGUARDED "a task that opens a shared context late can silence the others, since "

static bool shares(const struct libbind_plan *plan)
{
    return fabric_ways(plan->fabric, FABRIC_PSM2) > 1 || fabric_ways(plan->fabric, FABRIC_OPX) > 1;
}

/* Writes the guard's directory, which is beside the multiplexer. Returns false if LD_LIBRARY_PATH
 * cannot hold it. */
static bool find_directory(const struct libbind_step *step, char directory[PATH_MAX])
{
    const char *mux = step->mux && *step->mux == '/' ? step->mux : LIBBIND_MUX_PATH;
    int length = snprintf(directory, PATH_MAX, "%.*s/share", (int)(strrchr(mux, '/') - mux), mux);

    return length < PATH_MAX && !strpbrk(directory, ":;");
}

static int check(const struct libbind_plan *plan, struct notes *notes, struct libbind_error **error)
{
    char directory[PATH_MAX];

    (void)error;
    if (!shares(plan))
        return 0;
    if (!find_directory(plan->step, directory))
        note_warning(notes, "unguarded", UNGUARDED "LD_LIBRARY_PATH cannot hold '%s'", directory);
    else if (access(directory, F_OK) != 0)
        note_reason(notes, "unguarded", UNGUARDED "%s is not installed", directory);
    return 0;
}

static void write_variables(const struct libbind_plan *plan, unsigned task,
                            struct variables *variables)
{
    char directory[PATH_MAX];

    (void)task;
    if (!shares(plan) || !find_directory(plan->step, directory))
        return;
    variables_prepend(variables, "LD_LIBRARY_PATH", directory);
    variables_prepend(variables, "LD_PRELOAD", GUARD_ALIAS);
}

const struct runtime sharers_runtime = {.check = check, .variables = write_variables};
