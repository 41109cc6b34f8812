#include "launch.h"

#include "base/text.h"

#include <stdlib.h>

/* An outer launch replaced the thread count; the record holds the hash of "4". */
static char *const environment[] = {
    "LIBBIND_SET=OMP_NUM_THREADS=310ca263",
    "LIBBIND_WAS_OMP_NUM_THREADS=3",
    "OMP_NUM_THREADS=4",
    "LD_PRELOAD=libtheirs.so",
    "HIP_VISIBLE_DEVICES=0",
    "HOME=home",
    "PATH=absent:mpi/bin",
    NULL,
};

static int describe_step(struct launch *launch, const struct request *request)
{
    struct libbind_error **error = &launch->error;
    struct libbind_step *step = launch->step = libbind_step_new(request->tasks, error);

    if (!step || libbind_step_set_environment(step, environment, error) < 0 ||
        libbind_step_set_text(step, LIBBIND_STEP_NAME, "7.0", error) < 0 ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, "app", error) < 0)
        return -1;
    for (unsigned task = 0; task < request->tasks; task++) {
        if ((request->task_cpus &&
             libbind_step_set_task_cpus(step, task, request->task_cpus, error) < 0) ||
            (request->task_gpus &&
             libbind_step_set_task_gpus(step, task, request->task_gpus, error) < 0))
            return -1;
    }
    return 0;
}

static int plan_here(struct launch *launch)
{
    struct libbind_error **error = &launch->error;

    launch->node = libbind_node_discover(STATE, error);
    if (!launch->node || libbind_node_set_adapters(launch->node, "mlx5_*,hfi1_*", error) < 0)
        return -1;
    launch->ledger = libbind_ledger_open(STATE, error);
    if (!launch->ledger)
        return -1;
    launch->plan =
        libbind_ledger_plan(launch->ledger, launch->node, launch->policy, launch->step, error);
    if (!launch->plan)
        return -1;
    launch->claims = libbind_claims_read(STATE, error);
    return launch->claims ? 0 : -1;
}

static char *ask(struct launch *launch, enum result result)
{
    struct libbind_error **error = &launch->error;

    switch (result) {
    case POLICY_TEXT:
        return libbind_policy_text(launch->policy, error);
    case HELP:
        return libbind_policy_help(error);
    case TASK_CPUS:
        return libbind_plan_task(launch->plan, 0, LIBBIND_TASK_CPUS, error);
    case TASK_GPUS:
        return libbind_plan_task(launch->plan, 0, LIBBIND_TASK_GPUS, error);
    case TABLE:
        return libbind_plan_table(launch->plan, error);
    default:
        return libbind_plan_svg(launch->plan, error);
    }
}

static int take_results(struct launch *launch, unsigned tasks)
{
    launch->variables = libbind_plan_variables(launch->plan, 0, &launch->error);
    if (!launch->variables)
        return -1;
    launch->environment = libbind_plan_environment(launch->plan, tasks - 1, &launch->error);
    if (!launch->environment)
        return -1;
    for (enum result result = 0; result < RESULTS; result++) {
        launch->texts[result] = ask(launch, result);
        if (!launch->texts[result])
            return -1;
    }
    return 0;
}

int launch_run(struct launch *launch, const struct request *request,
               const struct libbind_node *loaded)
{
    launch->site = libbind_policy_parse(NULL, "auto,mem=prefer", &launch->error);
    if (!launch->site)
        return -1;
    launch->policy = libbind_policy_parse(launch->site, request->policy, &launch->error);
    if (!launch->policy || describe_step(launch, request) < 0)
        return -1;
    if (loaded)
        launch->plan = libbind_plan_new(loaded, launch->policy, launch->step, &launch->error);
    else if (plan_here(launch) < 0)
        return -1;
    return launch->plan ? take_results(launch, request->tasks) : -1;
}

static void add_lines(struct text *text, char *const *lines)
{
    while (lines && *lines)
        text_add(text, "%s\n", *lines++);
}

char *launch_describe(const struct launch *launch)
{
    struct text text = {0};

    if (launch->error)
        text_add(&text, "error: %s\n", libbind_error_message(launch->error));
    for (unsigned unit = 0; launch->claims && unit < 2; unit++)
        text_add(&text, "promised: %u\n", libbind_claims_promised(launch->claims, unit));
    add_lines(&text, launch->variables);
    add_lines(&text, launch->environment);
    for (enum result result = 0; result < RESULTS && launch->texts[result]; result++)
        text_add(&text, "%s\n", launch->texts[result]);
    return text_finish(&text, NULL);
}

unsigned launch_warnings(const struct launch *launch)
{
    unsigned warnings = 0;
    enum libbind_note kind;

    for (unsigned i = 0; launch->plan && libbind_plan_note(launch->plan, i, &kind); i++)
        warnings += kind == LIBBIND_NOTE_WARNING;
    return warnings;
}

void launch_clear(struct launch *launch)
{
    for (enum result result = 0; result < RESULTS; result++)
        free(launch->texts[result]);
    free(launch->environment);
    free(launch->variables);
    libbind_claims_free(launch->claims);
    libbind_plan_free(launch->plan);
    libbind_ledger_close(launch->ledger);
    libbind_node_free(launch->node);
    libbind_step_free(launch->step);
    libbind_policy_free(launch->policy);
    libbind_policy_free(launch->site);
    libbind_error_free(launch->error);
    *launch = (struct launch){0};
}
