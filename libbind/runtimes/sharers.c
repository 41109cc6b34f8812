/* Loads the guard (share/) into tasks that share a context, so that one which opens late or again
 * does not silence the others. */
#include "plan/fabric/fabric.h"
#include "runtimes/alias.h"
#include "runtimes/runtimes.h"

#include <unistd.h>

#define GUARD_DIRECTORY "share"
/* Loaded from here, the guard brings in the multiplexer, whose alias it has taken. */
#define GUARD_AND_MUX_DIRECTORY "auto/share"
#define UNGUARDED "a task that opens a shared context late can silence the others, since "

static bool shares(const struct libbind_plan *plan)
{
    return fabric_ways(plan->fabric, FABRIC_PSM2) > 1 || fabric_ways(plan->fabric, FABRIC_OPX) > 1;
}

static int check(const struct libbind_plan *plan, struct notes *notes, struct libbind_error **error)
{
    char directory[PATH_MAX];

    (void)error;
    if (!shares(plan))
        return 0;
    if (!alias_directory(plan->step, GUARD_DIRECTORY, directory))
        note_warning(notes, "unguarded", UNGUARDED "LD_LIBRARY_PATH cannot hold '%s'", directory);
    else if (access(directory, F_OK) != 0)
        note_reason(notes, "unguarded", UNGUARDED "%s is not installed", directory);
    return 0;
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (shares(plan))
        alias_preload(variables, mux_has_alias(plan) ? GUARD_AND_MUX_DIRECTORY : GUARD_DIRECTORY);
}

const struct runtime sharers_runtime = {.check = check, .variables = write_variables};
