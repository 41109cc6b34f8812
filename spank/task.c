/* In each task, as the user, between fork() and exec(). Only here does a binding outlast Slurm's
 * own, and only from here can a step fail without harm to the node. */
#include "binding.h"
#include "launch.h"

#include <stdlib.h>
#include <string.h>

enum {
    SETENV_BUFFER_BYTES = 256 * 1024 + 16 /* with xmalloc()'s header */
};

enum selection {
    ALL_VARIABLES,
    CONTEXT_VARIABLES,
    OTHER_VARIABLES,
};

/* Whether a variable tells a task which fabric context is its own. */
static bool is_about_contexts(const char *variable)
{
    static const char *const prefixes[] = {"PSM2_",   "HFI_",      "FI_PSM2_",
                                           "FI_OPX_", "MPI_LOCAL", "PSC_MPI_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

/* spank_setenv() clears a 256 KiB buffer, and Slurm's own calls have just left such a block free.
 * Holding it keeps our small allocations from splitting it, which would cost each task 64 page
 * faults for another. */
static char **make_variables(const struct launch *launch, unsigned task,
                             struct libbind_error **error)
{
    void *volatile held = malloc(SETENV_BUFFER_BYTES);
    char **variables = libbind_plan_variables(launch->plan, task, error);
    free(held);
    return variables;
}

static int set_variables(spank_t spank, struct launch *launch, unsigned task,
                         enum selection selection)
{
    struct libbind_error *error = NULL;
    char **variables = make_variables(launch, task, &error);
    if (!variables)
        return launch_fail_with(launch, error);

    int result = 0;
    for (char **variable = variables; result == 0 && *variable; variable++) {
        if (selection != ALL_VARIABLES &&
            is_about_contexts(*variable) != (selection == CONTEXT_VARIABLES))
            continue;
        char *value = *variable;
        const char *name = strsep(&value, "=");
        if (value ? spank_setenv(spank, name, value, 1) : spank_unsetenv(spank, name))
            result = launch_fail(launch, "Slurm would not set a variable");
    }
    free(variables);
    return result;
}

/* Plans again, round the GPUs that Slurm gave each task. Every task comes to the same plan. */
static int replan(struct launch *launch, bool gpus_known)
{
    struct libbind_error *error = NULL;
    libbind_plan_free(launch->plan);
    launch->plan = NULL;
    if (libbind_step_set_number(launch->step, LIBBIND_STEP_KEEP_GPUS, 1, &error) == 0 &&
        (!gpus_known || gpus_describe_tasks(launch, &error) == 0))
        launch->plan = libbind_plan_new(launch->node, launch->request.policy, launch->step, &error);
    return launch->plan ? 0 : launch_fail_with(launch, error);
}

/* Settles the plan where Slurm may have divided the GPUs, and says which variables it is to set. */
static int follow_gpus(spank_t spank, struct launch *launch, unsigned task,
                       enum selection *selection)
{
    bool known;
    if (gpus_are_bound(spank, launch, task, &known)) {
        /* The ledger holds the first plan's contexts, so those stay. */
        if (launch->ledger) {
            *selection = OTHER_VARIABLES;
            if (set_variables(spank, launch, task, CONTEXT_VARIABLES) < 0)
                return -1;
        }
        if (replan(launch, known) < 0)
            return -1;
    }
    if (task == 0 && !known)
        report("warning: a task was slow to start, so none is placed beside its GPUs");
    if (task == 0)
        report_plan(spank, launch);
    return 0;
}

static int apply(spank_t spank, struct launch *launch, unsigned task)
{
    if (launch->simulated)
        return 0;
    int fault = libbind_plan_apply(launch->plan, task);
    if (fault)
        return launch_fail(launch, strerror(fault));
    bool keeps_masks = launch->cpu_option || launch->cpus_unknown || launch->request.off;
    if (keeps_masks && !launch->site.reserve)
        return 0;
    binding_forget(spank);
    fault = binding_move_local_memory(spank);
    return fault ? launch_fail(launch, strerror(fault)) : 0;
}

/* Returns what the task could not be given, or NULL. */
static const char *provide(spank_t spank, struct launch *launch, unsigned task)
{
    enum selection selection = ALL_VARIABLES;
    if (launch->exchange && follow_gpus(spank, launch, task, &selection) < 0)
        return "a place beside its GPUs";
    /* A task that cannot be bound still needs its share of the fabric. */
    if (set_variables(spank, launch, task, selection) < 0)
        return "its variables";
    return apply(spank, launch, task) < 0 ? "its CPUs and memory" : NULL;
}

int task_bind(spank_t spank, struct launch *launch)
{
    int task;
    uint32_t rank;
    if (spank_get_item(spank, S_TASK_ID, &task) || spank_get_item(spank, S_TASK_GLOBAL_ID, &rank))
        return 0;
    const char *lacks = provide(spank, launch, (unsigned)task);
    if (!lacks)
        return 0;

    bool fatal = request_insists(&launch->request);
    if (!atomic_exchange(&launch->task_failure->happened, true)) {
        report("%stask %u cannot be given %s: %s", fatal ? "" : "warning: ", rank, lacks,
               launch_failure(launch));
        launch->task_failure->reported = true;
    }
    return fatal ? -1 : 0;
}
