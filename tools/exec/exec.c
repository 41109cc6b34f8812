/* bind-policy exec: binds one task of any launcher's step, then becomes its program.
 *
 * Every task makes the whole node's plan for itself, so all must start from the same inputs. */
#include "arguments.h"
#include "commands.h"
#include "job.h"
#include "launchers.h"
#include "process.h"
#include "report.h"
#include "state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TASKS,
    RANK,
    CPUS_PER_TASK,
    CPUS,
    NAME,
    STATE,
};

static const struct command_option options[] = {
    [TASKS] = {"ntasks", 'n', "N", "tasks on this node (default: ask the launcher)"},
    [RANK] = {"local-rank", 'r', "N", "this task's number among them, from 0 (likewise)"},
    [CPUS_PER_TASK] = {"cpus-per-task", 'c', "N", "CPUs for each task, as srun -c"},
    [CPUS] = {"cpus", 0, "LIST", "the step's CPUs on this node, by OS number"},
    [NAME] = {"name", 0, "TEXT", "the step's name, from which its fabric key is made"},
    [STATE] = STATE_OPTION,
};

static const struct syntax syntax = {
    .synopsis = "exec [OPTION...] [POLICY] -- COMMAND [ARGUMENT...]",
    .summary = "Bind one task of any launcher, then run COMMAND in its place.",
    .options = options,
    .count = COUNT(options),
    .takes_policy = true,
    .takes_command = true,
};

struct task {
    const struct arguments *arguments;
    struct launch launch;
    unsigned rank; /* on this node, as is the count */
    unsigned count;
    unsigned cpu_count; /* 0 if the CPUs were given by hand */
    struct libbind_node *node;
    struct libbind_step *step;
};

/* Returns only on failure, with the status that a shell would give. */
static int become(char **command, char **environment)
{
    execvpe(command[0], command, environment);
    int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return report(status, "cannot run '%s': %s", command[0], strerror(errno));
}

static int find_rank(struct task *task)
{
    const char *const *values = task->arguments->values;
    const struct launcher *launcher = task->launch.launcher;
    task->count = 1;
    if (read_number("-n", values[TASKS], 1, &task->count) ||
        read_number("--local-rank", values[RANK], 0, &task->rank))
        return STATUS_INVALID;
    if (!launcher && !values[RANK] && task->count > 1)
        return report(STATUS_INVALID,
                      "no launcher says which of the %u tasks this is; give --local-rank N",
                      task->count);

    if (launcher && read_number(launcher->local_rank, getenv(launcher->local_rank), 0, &task->rank))
        return STATUS_INVALID;
    if (launcher && !values[TASKS] && launch_count(&task->launch, &task->count))
        return STATUS_INVALID;
    if (task->rank >= task->count)
        return report(STATUS_INVALID,
                      "local rank %u is past the last task, %u; give the node's count with -n N",
                      task->rank, task->count - 1);
    return STATUS_OK;
}

/* Earlier tasks are already taking contexts, so the free counts would give each task another plan.
 * Only the totals are kept. */
static int forget_free_contexts(struct libbind_node *node)
{
    unsigned units = libbind_node_count(node, LIBBIND_PART_UNIT);
    if (units == 0)
        return STATUS_OK;
    unsigned *contexts = calloc(units, sizeof *contexts);
    if (!contexts)
        return report_no_memory();
    for (unsigned unit = 0; unit < units; unit++)
        if (libbind_node_unit(node, unit, LIBBIND_UNIT_ACTIVE))
            contexts[unit] = libbind_node_unit(node, unit, LIBBIND_UNIT_CONTEXTS);

    struct libbind_error *error = NULL;
    int failed = libbind_node_set_contexts(node, contexts, units, &error);
    free(contexts);
    return failed ? report_error(error) : STATUS_OK;
}

static int describe_node(struct task *task)
{
    struct libbind_error *error = NULL;
    char *cache = cache_directories(task->arguments->values[STATE]);
    task->node = libbind_node_discover(cache, &error);
    free(cache);
    return task->node ? forget_free_contexts(task->node) : report_error(error);
}

static int find_cpus(struct task *task, char **list)
{
    hwloc_bitmap_t cpus = process_cpus(0);
    if (!cpus)
        return report(STATUS_UNMET, "cannot read the CPU mask: %s", strerror(errno));

    int status = STATUS_OK;
    if (task->launch.launcher)
        status = task->launch.launcher->find_cpus(&task->launch, task->count, cpus);
    if (status == STATUS_OK)
        status = job_check_cpus(task->node, cpus);
    if (status == STATUS_OK && hwloc_bitmap_list_asprintf(list, cpus) < 0)
        status = report_no_memory();
    task->cpu_count = (unsigned)hwloc_bitmap_weight(cpus);
    hwloc_bitmap_free(cpus);
    return status;
}

/* Slurm's variable may be left from the job, with a step that was not given that size. */
static unsigned default_size(const struct task *task)
{
    unsigned size;
    const struct launcher *launcher = task->launch.launcher;
    if (!launcher || !number_variable(launcher->size, &size))
        return 0;
    return size <= task->cpu_count / task->count ? size : 0;
}

static unsigned count_nodes(const struct task *task)
{
    unsigned all;
    const struct launcher *launcher = task->launch.launcher;
    return launcher && number_variable(launcher->count, &all) && all == task->count ? 1 : 0;
}

static int fill_step(struct task *task, const char *cpus, const char *name)
{
    unsigned size = default_size(task);
    if (read_number("-c", task->arguments->values[CPUS_PER_TASK], 1, &size))
        return STATUS_INVALID;

    struct libbind_error *error = NULL;
    struct libbind_step *step = task->step = libbind_step_new(task->count, &error);
    if (!step || libbind_step_inherit(step, &error) ||
        libbind_step_set_text(step, LIBBIND_STEP_CPUS, cpus, &error) ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, task->arguments->command[0], &error) ||
        (name && libbind_step_set_text(step, LIBBIND_STEP_NAME, name, &error)) ||
        libbind_step_set_number(step, LIBBIND_STEP_CPUS_PER_TASK, size, &error) ||
        libbind_step_set_number(step, LIBBIND_STEP_NODES, count_nodes(task), &error) ||
        libbind_step_set_number(step, LIBBIND_STEP_KEEP_GPUS, launch_binds_gpus(&task->launch),
                                &error))
        return report_error(error);
    return job_give_gpus(step);
}

static int describe_step(struct task *task)
{
    const char *const *values = task->arguments->values;
    char *cpus = NULL;
    char *name = NULL;
    int status = values[CPUS] ? STATUS_OK : find_cpus(task, &cpus);
    if (status == STATUS_OK && !values[NAME] && task->launch.launcher) {
        name = launch_name(&task->launch);
        status = name ? STATUS_OK : report_no_memory();
    }
    if (status == STATUS_OK)
        status = fill_step(task, cpus ? cpus : values[CPUS], name ? name : values[NAME]);
    free(name);
    free(cpus);
    return status;
}

/* On standard error, since the output is the program's. */
static int explain(const struct libbind_plan *plan, const struct libbind_policy *policy)
{
    if (libbind_policy_flags(policy) & LIBBIND_POLICY_VERBOSE) {
        struct libbind_error *error = NULL;
        return print_text(stderr, libbind_plan_table(plan, &error), &error);
    }
    enum libbind_note kind;
    const char *note;
    for (unsigned i = 0; (note = libbind_plan_note(plan, i, &kind)); i++)
        if (kind == LIBBIND_NOTE_WARNING)
            report(STATUS_OK, "%s", note);
    return STATUS_OK;
}

static int start(const struct task *task, const struct libbind_plan *plan)
{
    int failure = libbind_plan_apply(plan, task->rank);
    if (failure)
        return report(STATUS_UNMET, "cannot bind task %u: %s", task->rank, strerror(failure));

    struct libbind_error *error = NULL;
    char **environment = libbind_plan_environment(plan, task->rank, &error);
    int status = environment ? become(task->arguments->command, environment) : report_error(error);
    free(environment);
    return status;
}

static int plan_and_start(const struct task *task, const struct libbind_policy *policy)
{
    struct libbind_claims *claims = read_claims(task->arguments->values[STATE]);
    libbind_step_set_claims(task->step, claims);

    struct libbind_error *error = NULL;
    struct libbind_plan *plan = libbind_plan_new(task->node, policy, task->step, &error);
    int status = plan ? STATUS_OK : report_error(error);
    if (status == STATUS_OK && task->rank == 0)
        status = explain(plan, policy);
    if (status == STATUS_OK)
        status = start(task, plan);
    libbind_plan_free(plan);
    libbind_claims_free(claims);
    return status;
}

static int run(const struct arguments *arguments)
{
    if (libbind_policy_flags(arguments->policy) & LIBBIND_POLICY_OFF)
        return become(arguments->command, environ);

    /* A task that is numbered by hand has a launcher that we do not know, inside any that we do. */
    struct task task = {.arguments = arguments};
    if (!arguments->values[RANK])
        task.launch = launch_find();
    int status = find_rank(&task);
    if (status == STATUS_OK && task.launch.launcher)
        status = launch_disown_variables(&task.launch);
    if (status == STATUS_OK)
        status = describe_node(&task);
    if (status == STATUS_OK)
        status = describe_step(&task);
    if (status == STATUS_OK)
        status = plan_and_start(&task, arguments->policy);
    libbind_step_free(task.step);
    libbind_node_free(task.node);
    return status;
}

int exec_main(int argc, char **argv)
{
    return run_command(&syntax, argc, argv, run);
}
