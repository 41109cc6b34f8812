/* streams=, which loads the endpoint multiplexer. */
#include "base/error.h"
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The dynamic loader has no way to quote them. */
#define PRELOAD_SEPARATORS " :"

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

static bool loads_mux(const struct libbind_plan *plan)
{
    return plan->policy.streams ||
           (plan->policy.streams_auto && may_use_psm2(plan) && !notes_have(&plan->notes, LEFT_OUT));
}

/* A step that counts on the multiplexer is refused. Any other runs as it would without us. */
static int do_without(const struct libbind_plan *plan, const char *cause, const char *cure,
                      struct notes *notes, struct libbind_error **error)
{
    const char *path = mux_path(plan->step);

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
    if (!loads_mux(plan) || !strpbrk(mux_path(plan->step), PRELOAD_SEPARATORS))
        return 0;
    return do_without(plan, "", "move it to a path with no space or colon", notes, error);
}

/* The dynamic loader would only complain, and the reader crash at the limit as before. */
static int check(const struct libbind_plan *plan, struct notes *notes, struct libbind_error **error)
{
    if (!loads_mux(plan) || access(mux_path(plan->step), R_OK) == 0)
        return 0;
    if (errno == EACCES)
        return do_without(plan, ", which this user may not read", "make it readable by all", notes,
                          error);
    return do_without(plan, ", which is not there", "install slurm-bind-policy-mux on this node",
                      notes, error);
}

/* Whether a preloaded file has the functions that the multiplexer must stand in front of. */
static bool is_fabric_library(const char *item, size_t length)
{
    const char *slash = memrchr(item, '/', length);
    const char *name = slash ? slash + 1 : item;

    return strncmp(name, "libfabric", strlen("libfabric")) == 0 ||
           strncmp(name, "libpsm2", strlen("libpsm2")) == 0;
}

/* The multiplexer goes as late as it can, since a sanitizer's runtime must be first. Returns the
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

static void write_variables(const struct libbind_plan *plan, unsigned task,
                            struct variables *variables)
{
    (void)task;
    if (!loads_mux(plan))
        return;

    const char *path = mux_path(plan->step);
    const char *list = user_setting(plan->step, "LD_PRELOAD");
    const char *place = list ? find_place(list, path) : "";
    if (!place)
        return;
    if (*place)
        variables_replace(variables, "LD_PRELOAD", "%.*s%s:%s", (int)(place - list), list, path,
                          place);
    else
        variables_replace(variables, "LD_PRELOAD", "%s%s%s", list ? list : "", list ? ":" : "",
                          path);
    if (plan->policy.streams_auto)
        variables_replace(variables, "LIBBIND_STREAMS", "auto");
}

const struct runtime mux_runtime = {.review = review, .check = check, .variables = write_variables};
