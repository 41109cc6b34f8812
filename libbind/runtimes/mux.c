/* streams=, which loads the endpoint multiplexer. */
#include "base/strings.h"
#include "runtimes/runtimes.h"

#include "base/error.h"

#include <string.h>

/* The dynamic loader has no way to quote them. */
#define PRELOAD_SEPARATORS " :"

static const char *mux_path(const struct libbind_step *step)
{
    return step->mux ? step->mux : LIBBIND_MUX_PATH;
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    (void)notes;
    const char *path = mux_path(plan->step);

    if (plan->policy.streams && strpbrk(path, PRELOAD_SEPARATORS))
        return fail(error, LIBBIND_ERROR_UNMET,
                    "streams= cannot preload '%s'; move it to a path with no space or colon", path);
    return 0;
}

/* Last in the list, since a sanitizer's runtime must be first. */
static void write_variables(const struct libbind_plan *plan, unsigned task,
                            struct variables *variables)
{
    (void)task;
    if (!plan->policy.streams)
        return;

    const char *path = mux_path(plan->step);
    const char *preload = user_setting(plan->step, "LD_PRELOAD");
    if (!preload)
        variables_replace(variables, "LD_PRELOAD", "%s", path);
    else if (!list_has(preload, PRELOAD_SEPARATORS, path, strlen(path)))
        variables_replace(variables, "LD_PRELOAD", "%s:%s", preload, path);
}

const struct runtime mux_runtime = {.review = review, .variables = write_variables};
