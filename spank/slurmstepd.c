#include "slurmstepd.h"

#include "controller.h"
#include "options.h"
#include "srun.h"
#include "stepd.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stepd stepd = {.record_file = -1};

/* Not the batch, extern or interactive step. */
static bool runs_tasks(void)
{
    return stepd.job.step <= SLURM_MAX_NORMAL_STEP_ID;
}

static void make_readable_directory(const char *path)
{
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755); /* whatever slurmd's umask */
}

/* Returns NULL for want of memory. Those who use the directory each cope with its absence. */
static const char *directory(void)
{
    const char *state = libbind_launch_site(stepd.launch, LIBBIND_SITE_STATE);
    char *path;

    if (!stepd.directory && asprintf(&path, "%s/%s", state, node_name()) >= 0) {
        stepd.directory = path;
        make_readable_directory(state);
        make_readable_directory(path);
    }
    return stepd.directory;
}

static void learn_declaration(void)
{
    if (stepd.declaration.cores == 0 && directory())
        controller_declaration(directory(), &stepd.declaration);
}

static void open_ledger(void)
{
    struct libbind_error *error = NULL;

    stepd.ledger = libbind_ledger_open(directory(), &error);
    if (error)
        libbind_launch_set(stepd.launch, LIBBIND_LAUNCH_NO_LEDGER, libbind_error_message(error),
                           NULL);
    libbind_error_free(error);
}

static int learn_node(struct libbind_error **error)
{
    bool off = policy_flags(&stepd) & LIBBIND_POLICY_OFF;

    stepd.node = libbind_node_discover(directory(), error);
    if (!stepd.node)
        return -1;
    stepd.simulated =
        (getenv("HWLOC_XMLFILE") || getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_FSROOT")) &&
        libbind_node_count(stepd.node, LIBBIND_PART_CPU) > sysconf(_SC_NPROCESSORS_CONF);
    stepd.some_offline = !stepd.simulated && cpus_are_offline();
    /* Slurm's masks tell more than the declaration does, and cost no call. */
    if (!off && (stepd.simulated || !conf_has_affinity()) &&
        allocation_needs_declaration(&stepd.job.allocation, stepd.some_offline, stepd.node))
        learn_declaration();
    if (!off && libbind_node_count(stepd.node, LIBBIND_PART_GPU))
        stepd.gpus.files = conf_gpus(stepd.node);
    if (launch_needs(&stepd, LIBBIND_NEED_LEDGER))
        open_ledger();
    return 0;
}

static int prepare_tasks(spank_t spank, struct libbind_error **error)
{
    if (libbind_launch_site(stepd.launch, LIBBIND_SITE_WHOLE_NODE) && !job_gave(&stepd, "off")) {
        learn_declaration();
        if (is_whole_node(stepd.job.job_cores, &stepd.declaration))
            libbind_launch_set(stepd.launch, LIBBIND_LAUNCH_WHOLE_NODE, "", NULL);
    }
    request_limit(spank, &stepd);
    stepd.step = libbind_step_new(stepd.job.tasks, error);
    if (!stepd.step || libbind_step_set_environment(stepd.step, job_environment(spank), error) < 0)
        return -1;
    if (!launch_needs(&stepd, LIBBIND_NEED_PLAN))
        return 0;
    if (learn_node(error) < 0)
        return -1;
    record_open(&stepd);
    stepd.exchange = exchange_new(stepd.job.tasks);
    if (!stepd.exchange)
        return -1;
    exchange_set_insists(stepd.exchange, launch_needs(&stepd, LIBBIND_NEED_SUCCESS));
    return 0;
}

void slurmstepd_prepare(spank_t spank, struct libbind_launch *launch)
{
    struct libbind_error *error = NULL;

    if (!launch || !job_read(spank, &stepd.job))
        return;
    stepd.launch = launch;
    request_describe(spank, &stepd);
    if (runs_tasks() && prepare_tasks(spank, &error) < 0)
        decide_fault(&stepd, error);
}

static void describe_tasks(spank_t spank)
{
    struct libbind_error *error = NULL;

    if (stepd.exchange && step_describe(spank, &stepd, &error) < 0)
        decide_fault(&stepd, error);
    if (!stepd.exchange)
        stepd.refused = decide(&stepd, NULL) == LIBBIND_VERDICT_REFUSE;
}

static void describe_script(spank_t spank)
{
    const struct libbind_policy *policy = libbind_launch_policy(stepd.launch);
    bool given = policy_flags(&stepd) & LIBBIND_POLICY_ASKS || job_gave(&stepd, "verbose");
    bool batch = stepd.job.step == SLURM_BATCH_SCRIPT;

    /* Only the environment can bring a wrong policy this far, and the job's steps never see it. */
    if (libbind_launch_error(stepd.launch)) {
        stepd.refused = batch && decide(&stepd, NULL) == LIBBIND_VERDICT_REFUSE;
        return;
    }
    if (batch && given && !(policy_flags(&stepd) & LIBBIND_POLICY_OFF) &&
        !libbind_policy_origin(policy, "mpirun"))
        report("the policy applies to this job's srun steps, not to the batch script itself");

    struct libbind_error *error = NULL;
    char **changes = libbind_launch_script_variables(stepd.launch, job_environment(spank), &error);
    if (error)
        report("warning: %s", libbind_error_message(error));
    libbind_error_free(error);
    for (char **change = changes; change && *change; change++)
        job_change_variable(spank, *change);
    free(changes);
}

void slurmstepd_describe(spank_t spank)
{
    if (!stepd.launch) {
        stepd.refused = options_given()->policy || options_given()->mpibind;
        report("%sthe step cannot be described", stepd.refused ? "" : "warning: ");
    } else if (runs_tasks()) {
        describe_tasks(spank);
    } else if (stepd.job.step != SLURM_EXTERN_CONT) {
        describe_script(spank);
    }
    spank_unsetenv(spank, NO_CPU_BIND_VARIABLE);
    spank_unsetenv(spank, FACTS_VARIABLE);
    spank_unsetenv(spank, CPUS_PER_GPU_VARIABLE);
}

void slurmstepd_task_forked(spank_t spank)
{
    unsigned task = job_task(spank, &stepd.job);
    pid_t pid;

    if (stepd.exchange && task != NONE && !spank_get_item(spank, S_TASK_PID, &pid))
        cpus_read_mask(pid, &exchange_row(stepd.exchange, task)->mask);
}

void slurmstepd_task_init(spank_t spank)
{
    /* Slurm would do the same for a hook that failed, but only for a `required` plugin, and with
     * two lines of its own for every task. */
    if (stepd.refused || (stepd.exchange && !task_bind(spank, &stepd)))
        _exit(EXIT_FAILURE);
    gpus_restore(spank, &stepd);
}

/* Slurm would leave the step's other tasks waiting for those that never started. */
static void end_step(bool persist)
{
    const struct job *job = &stepd.job;
    bool others = stepd.tasks_ended < job->tasks || job->nodes > 1 || job->heterogeneous;

    if (others && !stepd.ended && runs_tasks())
        stepd.ended = controller_end_step(job, persist);
}

void slurmstepd_task_exit(spank_t spank)
{
    unsigned task = job_task(spank, &stepd.job);

    /* srun returns before slurmstepd_exit(), and the next step should find the claim gone. */
    if (++stepd.tasks_ended == stepd.job.tasks) {
        libbind_ledger_close(stepd.ledger);
        stepd.ledger = NULL;
    }
    if (!stepd.exchange || task == NONE)
        return;
    exchange_task_ended(stepd.exchange, task);
    if (exchange_wants_end(stepd.exchange) && !stepd.tried_to_end) {
        stepd.tried_to_end = true;
        end_step(false);
    }
}

void slurmstepd_exit(void)
{
    const struct exchange *exchange = stepd.exchange;

    libbind_ledger_close(stepd.ledger);
    /* By now srun has the message, which ending the step sooner could lose. */
    if (stepd.refused || (exchange && (exchange_outcome(exchange) == OUTCOME_REFUSE ||
                                       exchange_wants_end(exchange))))
        end_step(true);

    if (stepd.record_file >= 0)
        close(stepd.record_file);
    exchange_free(stepd.exchange);
    conf_free_gpus(stepd.gpus.files);
    free(stepd.gpus.outer_binding);
    libbind_step_free(stepd.step);
    libbind_node_free(stepd.node);
    free(stepd.directory);
    stepd = (struct stepd){.record_file = -1};
}
