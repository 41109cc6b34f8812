/* streams=, which loads the endpoint multiplexer. */
#include "base/error.h"
#include "base/strings.h"
#include "plan/fabric/fabric.h"
#include "runtimes/alias.h"
#include "runtimes/runtimes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The dynamic loader has no way to quote them. */
#define PRELOAD_SEPARATORS " :"

/* Where streams=auto finds it. */
#define AUTO_DIRECTORY "auto"

/* The note that stops streams=auto from loading it. */
#define LEFT_OUT "no-multiplexer"

static const char *mux_path(const struct libbind_step *step)
{
    return step->mux ? step->mux : LIBBIND_MUX_PATH;
}

static bool may_use_psm2(const struct libbind_plan *plan)
{
    if (plan->policy.fabric != FABRIC_AUTO && plan->policy.fabric != FABRIC_PSM2)
        return false;
    return has_active_unit(plan->node);
}

bool mux_has_alias(const struct libbind_plan *plan)
{
    return plan->policy.streams_auto && may_use_psm2(plan) && !notes_have(&plan->notes, LEFT_OUT);
}

/* A step that counts on the multiplexer is refused. Any other runs as it would without us. */
static int do_without(const struct libbind_plan *plan, const char *path, const char *cause,
                      const char *cure, struct notes *notes, struct libbind_error **error)
{
    if (plan->policy.streams)
        return fail(error, LIBBIND_ERROR_UNMET, "streams= cannot preload '%s'%s; %s", path, cause,
                    cure);
    note_add(notes,
             policy_asks(&plan->policy, WORD_STREAMS) ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
             LIBBIND_SCOPE_STEP, LEFT_OUT, "streams=auto cannot preload '%s'%s; %s", path, cause,
             cure);
    return 0;
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    const char *path = mux_path(plan->step);
    char directory[PATH_MAX];

    if (plan->policy.streams && strpbrk(path, PRELOAD_SEPARATORS))
        return do_without(plan, path, "", "move it to a path with no space or colon", notes, error);
    if (mux_has_alias(plan) && !alias_directory(plan->step, AUTO_DIRECTORY, directory))
        return do_without(plan, path, "", "move it to a path with no colon or semicolon", notes,
                          error);
    return 0;
}

/* The dynamic loader would go on without it, and the reader crash at the limit as before. */
static int check(const struct libbind_plan *plan, struct notes *notes, struct libbind_error **error)
{
    const char *path = mux_path(plan->step);
    char directory[PATH_MAX];

    if (!plan->policy.streams && !mux_has_alias(plan))
        return 0;
    if (plan->policy.streams_auto && alias_directory(plan->step, AUTO_DIRECTORY, directory))
        path = directory;
    if (access(path, R_OK) == 0)
        return 0;
    if (errno == EACCES)
        return do_without(plan, path, ", which this user may not read", "make it readable by all",
                          notes, error);
    return do_without(plan, path, ", which is not there",
                      "install slurm-bind-policy-mux on this node", notes, error);
}

/* Whether a preloaded file has the functions that the multiplexer must stand in front of. */
static bool is_fabric_library(const char *item, size_t length)
{
    const char *slash = memrchr(item, '/', length);
    const char *name = slash ? slash + 1 : item;

    return after_start(name, "libfabric") || after_start(name, "libpsm2");
}

/* The multiplexer goes as late as it can, behind the tools that the job preloads. Returns the
 * item that it goes before, the end of the list, or NULL if it is in place already. */
static const char *find_place(const char *list, const char *path)
{
    while (*(list += strspn(list, PRELOAD_SEPARATORS))) {
        size_t length = strcspn(list, PRELOAD_SEPARATORS);

        if (length == strlen(path) && strncmp(list, path, length) == 0)
            return NULL;
        if (is_fabric_library(list, length))
            break;
        list += length;
    }
    return list;
}

static void preload_by_path(const char *path, struct variables *variables)
{
    const char *list = variables_value(variables, "LD_PRELOAD");

    if (!list)
        list = "";

    const char *place = find_place(list, path);
    if (place && *place)
        variables_replace(variables, "LD_PRELOAD", "%.*s%s:%s", (int)(place - list), list, path,
                          place);
    else if (place)
        variables_replace(variables, "LD_PRELOAD", "%s%s%s", list, *list ? ":" : "", path);
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (plan->policy.streams) {
        preload_by_path(mux_path(plan->step), variables);
    } else if (mux_has_alias(plan)) {
        alias_preload(variables, AUTO_DIRECTORY);
        variables_replace(variables, "LIBBIND_STREAMS", "auto");
    }
}

const struct runtime mux_runtime = {.review = review, .check = check, .variables = write_variables};
