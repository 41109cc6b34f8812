#include "remote.h"

#include "controller.h"
#include "launch.h"
#include "local.h"
#include "options.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct launch launch;

/* Not the batch, extern or interactive step. */
static bool runs_tasks(void)
{
    return launch.job.step <= SLURM_MAX_NORMAL_STEP_ID;
}

/* Even `off` keeps reserved cores free, and takes back the variables of an outer launch. */
static bool needs_plan(spank_t spank)
{
    return !launch.request.off || launch.site.reserve || job_variable(spank, "LIBBIND_SET");
}

static void make_readable_directory(const char *path)
{
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755); /* whatever slurmd's umask */
}

static int make_directory(void)
{
    if (launch.directory)
        return 0;
    if (asprintf(&launch.directory, "%s/%s", launch.site.state, node_name()) < 0) {
        launch.directory = NULL;
        return launch_fail_with(&launch, NULL);
    }
    /* The cache and the ledger each cope with its absence. */
    make_readable_directory(launch.site.state);
    make_readable_directory(launch.directory);
    return 0;
}

static void learn_declaration(void)
{
    if (launch.declaration.cores == 0 && make_directory() == 0)
        controller_declaration(launch.directory, &launch.declaration);
}

static int learn_node(void)
{
    if (make_directory() < 0)
        return -1;
    struct libbind_error *error = NULL;
    const char *adapters = launch.site.adapters;
    launch.node = libbind_node_discover(launch.directory, &error);
    if (!launch.node || (adapters && libbind_node_set_adapters(launch.node, adapters, &error) < 0))
        return launch_fail_with(&launch, error);

    launch.simulated =
        (getenv("HWLOC_XMLFILE") || getenv("HWLOC_SYNTHETIC")) &&
        libbind_node_count(launch.node, LIBBIND_PART_CPU) > sysconf(_SC_NPROCESSORS_CONF);
    if (allocation_is_ambiguous(&launch.job.allocation, launch.node))
        learn_declaration();
    if (libbind_node_count(launch.node, LIBBIND_PART_UNIT) > 0 && !launch.request.off &&
        !launch.site.log_only)
        launch.ledger = libbind_ledger_open(launch.directory, &launch.ledger_error);
    return 0;
}

void remote_prepare(spank_t spank, const struct site *site)
{
    launch.site = *site;
    if (!job_read(spank, &launch.job)) {
        launch_fail(&launch, "Slurm does not describe the step");
        return;
    }
    launch.site_is_wrong = !site_check(&launch.site, &launch.site_mistake);
    if (runs_tasks() && site->whole_node)
        learn_declaration();
    if (request_resolve(spank, &launch) == 0 && runs_tasks() && needs_plan(spank))
        learn_node();
}

static int make_plan(spank_t spank)
{
    if (step_describe(spank, &launch) < 0)
        return -1;
    void *shared = mmap(NULL, sizeof *launch.task_failure, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return launch_fail_with(&launch, NULL);
    launch.task_failure = shared;

    const struct libbind_policy *policy = launch.request.policy;
    struct libbind_error *error = NULL;
    launch.plan = launch.ledger
                      ? libbind_ledger_plan(launch.ledger, launch.node, policy, launch.step, &error)
                      : libbind_plan_new(launch.node, policy, launch.step, &error);
    return launch.plan ? 0 : launch_fail_with(&launch, error);
}

static void plan_batch_step(void)
{
    /* Only the environment can bring a wrong policy this far, and the job's steps never see it. */
    launch.refused = launch.request.wrong && !launch.site.log_only;
    if (launch.refused)
        report_failure(&launch);
    else if (launch.request.given && !launch.request.off)
        report("the policy applies to this job's srun steps, not to the batch script itself");
}

static void plan_tasks(spank_t spank)
{
    if (launch.site_mistake && launch.job.node == 0)
        report("warning: " SITE_MISTAKE_FORMAT, launch.site_mistake);
    if (launch.node && !launch.failed)
        make_plan(spank);

    if (launch.site.log_only) {
        report_log_only(&launch);
    } else if (launch.failed) {
        launch.refused = request_insists(&launch.request);
        report_failure(&launch);
    } else if (!launch.plan) {
        if (launch.request.verbose && launch.job.node == 0)
            report("the policy is off, so the step runs as Slurm placed it");
    } else if (!launch.exchange) {
        report_plan(spank, &launch);
    }
}

void remote_plan(spank_t spank)
{
    if (launch.job.step == SLURM_BATCH_SCRIPT)
        plan_batch_step();
    if (!runs_tasks())
        return;
    plan_tasks(spank);
    spank_unsetenv(spank, NO_CPU_BIND_VARIABLE);
    /* Slurm sets this again for each task that it binds; an outer step's would pass for that. */
    if (launch.exchange && !launch.site.log_only)
        spank_unsetenv(spank, "SLURMD_TRES_BIND");
}

void remote_task_init(spank_t spank)
{
    /* Slurm would do the same for a hook that failed, but only for a `required` plugin, and with
     * two lines of its own for every task. */
    if (launch.refused || (launch.plan && !launch.site.log_only && task_bind(spank, &launch) < 0))
        _exit(EXIT_FAILURE);
}

/* Slurm would leave the step's other tasks waiting for those that never started. */
static void end_step(void)
{
    const struct job *job = &launch.job;
    bool others = launch.tasks_ended < job->tasks || job->nodes > 1 || job->heterogeneous;
    if (others && !launch.ending && runs_tasks())
        controller_end_step(job);
    launch.ending = true;
}

void remote_task_exit(void)
{
    /* srun returns before remote_exit(), and the next step should find the contexts free. */
    if (++launch.tasks_ended == launch.job.tasks) {
        libbind_ledger_close(launch.ledger);
        launch.ledger = NULL;
    }
    if (launch.task_failure && launch.task_failure->reported && request_insists(&launch.request))
        end_step();
}

void remote_exit(void)
{
    /* By now srun has the message, which ending the step sooner could lose. */
    if (launch.refused)
        end_step();

    if (launch.task_failure)
        munmap(launch.task_failure, sizeof *launch.task_failure);
    libbind_plan_free(launch.plan);
    libbind_step_free(launch.step);
    libbind_ledger_close(launch.ledger);
    libbind_error_free(launch.ledger_error);
    libbind_node_free(launch.node);
    libbind_policy_free(launch.request.policy);
    exchange_free(launch.exchange);
    free(launch.directory);
    free(launch.failure);
    free(launch.site_mistake);
    launch = (struct launch){0};
    options_clear();
}
