/* What slurmstepd says, to the user and to slurmd's log. */
#include "launch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void report(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line;
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    slurm_spank_log("bind-policy: %s: %s", node_name(), length < 0 ? "out of memory" : line);
    if (length >= 0)
        free(line);
}

int launch_fail(struct launch *launch, const char *message)
{
    if (!launch->failed)
        launch->failure = strdup(message);
    launch->failed = true;
    return -1;
}

int launch_fail_with(struct launch *launch, struct libbind_error *error)
{
    launch_fail(launch, error ? libbind_error_message(error) : "out of memory");
    libbind_error_free(error);
    return -1;
}

const char *launch_failure(const struct launch *launch)
{
    return launch->failure ? launch->failure : "out of memory";
}

void report_failure(const struct launch *launch)
{
    if (launch->refused)
        report("%s", launch_failure(launch));
    else
        report("warning: the step runs as Slurm placed it: %s", launch_failure(launch));
}

/* Gives each line of the plan's table to `print`, as the lines of several nodes can mingle. */
static void print_table(const struct launch *launch, void (*print)(const char *line))
{
    char *table = libbind_plan_table(launch->plan, NULL);
    if (!table) {
        print("out of memory for the plan's table");
        return;
    }
    char *rest;
    for (char *line = strtok_r(table, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print(line);
    free(table);
}

static void print_for_user(const char *line)
{
    report("%s", line);
}

static void print_in_log(const char *line)
{
    slurm_info("bind-policy: log-only: %s", line);
}

static bool has_note(const struct libbind_plan *plan, const char *text)
{
    const char *note;
    for (unsigned i = 0; (note = libbind_plan_note(plan, i, NULL)); i++) {
        if (strcmp(note, text) == 0)
            return true;
    }
    return false;
}

/* Whether this node speaks for the step: the fullest one meets every shortage that its like do. */
static bool speaks_for_step(spank_t spank, const struct job *job)
{
    const char *counts = job_variable(spank, "SLURM_STEP_TASKS_PER_NODE");
    return job->node == (job->heterogeneous ? 0 : fullest_node(counts));
}

/* Whether a warning comes of this node's ledger, so that no other node would give it. */
static bool is_particular(const struct launch *launch, const char *warning)
{
    if (!launch->ledger)
        return false;
    struct libbind_plan *plain =
        libbind_plan_new(launch->node, launch->request.policy, launch->step, NULL);
    bool particular = !plain || !has_note(plain, warning);
    libbind_plan_free(plain);
    return particular;
}

static void report_warnings(const struct launch *launch, bool speaks)
{
    const char *note;
    enum libbind_note kind;
    for (unsigned i = 0; (note = libbind_plan_note(launch->plan, i, &kind)); i++) {
        if (kind != LIBBIND_NOTE_WARNING)
            continue;
        if (speaks || is_particular(launch, note))
            report("warning: %s", note);
        else
            slurm_info("bind-policy: warning: %s", note);
    }
}

void report_plan(spank_t spank, const struct launch *launch)
{
    const struct request *request = &launch->request;
    bool speaks = speaks_for_step(spank, &launch->job);
    if (request->verbose)
        print_table(launch, print_for_user);
    else
        report_warnings(launch, speaks);

    bool declares = libbind_policy_flags(request->policy) & LIBBIND_POLICY_DECLARES;
    if (launch->ledger_error && (declares || request->verbose))
        report("warning: planned without other steps' claims: %s",
               libbind_error_message(launch->ledger_error));
    if (launch->cpus_unknown && !launch->cpu_option)
        report("warning: the tasks keep Slurm's masks: without task/cgroup, the step's CPUs cannot "
               "be told from Slurm's list of cores on this node; see bind_policy(8)");
    if (launch->cpu_option && request->asks_cpus && !request->off && speaks)
        report("warning: the masks are Slurm's because of %s; leave it out for the policy to "
               "choose the CPUs",
               launch->cpu_option);
    else if (launch->cpu_option && request->verbose)
        report("the masks are Slurm's because of %s", launch->cpu_option);
    if (request->verbose && launch->simulated)
        report("slurmd's topology is not this machine's, so only variables are set");
}

void report_log_only(const struct launch *launch)
{
    if (launch->plan)
        print_table(launch, print_in_log);
    else if (launch->failed)
        slurm_info("bind-policy: log-only: no plan: %s", launch_failure(launch));

    if (launch->plan && launch->request.verbose)
        print_table(launch, print_for_user);
    if ((launch->request.asks || launch->request.verbose) && launch->job.node == 0)
        report("the site has set log-only, so the policy is not applied");
}
