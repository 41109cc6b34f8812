/* bind-policy plan: plans a step and prints the result. It changes nothing. */
#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "report.h"
#include "state.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TASKS,
    CPUS_PER_TASK,
    TOPOLOGY,
    CPUS,
    GPUS,
    ADAPTERS,
    CONTEXTS,
    STATE,
    JSON,
    SVG,
};

static const struct command_option options[] = {
    [TASKS] = {"ntasks", 'n', "N", "tasks on the node (default 1)"},
    [CPUS_PER_TASK] = {"cpus-per-task", 'c', "N", "CPUs for each task, as srun -c"},
    [TOPOLOGY] = {"topology", 0, "XML|TEXT", "another machine: hwloc XML, - or synthetic text"},
    [CPUS] = {"cpus", 0, "LIST", "the step's CPUs, by OS number"},
    [GPUS] = {"gpus", 0, "LIST", "the step's GPUs: numbers, addresses or UUIDs"},
    [ADAPTERS] = {"adapters", 0, "NAMES", "the only fabric adapters to use"},
    [CONTEXTS] = {"contexts", 0, "N[,N...]", "each Omni-Path unit's contexts; 0 if it is down"},
    [STATE] = STATE_OPTION,
    [JSON] = {"json", 0, NULL, "print JSON instead of a table"},
    [SVG] = {"svg", 0, "FILE", "also draw the plan in FILE"},
};

static void put_piece(void *stream, const char *piece)
{
    fputs(piece, stream);
}

static int print_json(const struct libbind_plan *plan)
{
    struct libbind_error *error = NULL;

    return libbind_plan_json_pieces(plan, put_piece, stdout, &error) == 0 ? STATUS_OK
                                                                          : report_error(error);
}

static int describe_step(const char *const *values, struct libbind_step **result)
{
    unsigned tasks = 1;
    unsigned size = 0;
    if (read_number("-n", values[TASKS], 1, &tasks) ||
        read_number("-c", values[CPUS_PER_TASK], 1, &size))
        return STATUS_INVALID;

    struct libbind_error *error = NULL;
    struct libbind_step *step = *result = libbind_step_new(tasks, &error);
    if (!step ||
        (values[TOPOLOGY] ? libbind_step_set_environment(step, environ, &error)
                          : libbind_step_inherit(step, &error)) ||
        libbind_step_set_number(step, LIBBIND_STEP_CPUS_PER_TASK, size, &error) ||
        (values[CPUS] && libbind_step_set_text(step, LIBBIND_STEP_CPUS, values[CPUS], &error)) ||
        libbind_step_set_text(step, LIBBIND_STEP_GPUS, values[GPUS], &error))
        return report_error(error);
    return STATUS_OK;
}

static int set_contexts(struct libbind_node *node, const char *list)
{
    char *copy = need(strdup(list));
    unsigned *contexts = NULL;
    unsigned units = 0;
    int status = STATUS_OK;
    for (char *rest = copy; status == STATUS_OK && rest;)
        status = read_number("--contexts", strsep(&rest, ","), 0, APPEND(contexts, units));

    struct libbind_error *error = NULL;
    if (status == STATUS_OK && libbind_node_set_contexts(node, contexts, units, &error))
        status = report_error(error);
    free(contexts);
    free(copy);
    return status;
}

static int describe_node(const char *const *values, struct libbind_node **node)
{
    struct libbind_error *error = NULL;
    *node = values[TOPOLOGY] ? libbind_node_load(values[TOPOLOGY], &error)
                             : libbind_node_discover(NULL, &error);
    if (!*node || (values[ADAPTERS] && libbind_node_set_adapters(*node, values[ADAPTERS], &error)))
        return report_error(error);
    return values[CONTEXTS] ? set_contexts(*node, values[CONTEXTS]) : STATUS_OK;
}

static bool is_topology_file(const char *path, const char *topology)
{
    struct stat output;
    struct stat input;

    return topology && stat(path, &output) == 0 && S_ISREG(output.st_mode) &&
           (strcmp(topology, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(topology, &input)) ==
               0 &&
           input.st_dev == output.st_dev && input.st_ino == output.st_ino;
}

static int write_svg(const struct libbind_plan *plan, const char *path)
{
    struct libbind_error *error = NULL;
    char *picture = libbind_plan_svg(plan, &error);
    int status = picture ? write_file(path, picture) : report_error(error);
    free(picture);
    return status;
}

static int print_plan(const char *const *values, const struct libbind_node *node,
                      const struct libbind_policy *policy, struct libbind_step *step)
{
    /* This machine's claims say nothing about another's units, or imagined ones. */
    bool live = !values[TOPOLOGY] && !values[CONTEXTS];
    struct libbind_claims *claims = live ? read_claims(values[STATE]) : NULL;
    libbind_step_set_claims(step, claims);

    struct libbind_error *error = NULL;
    struct libbind_plan *plan = libbind_plan_new(node, policy, step, &error);
    int status = plan ? STATUS_OK : report_error(error);
    if (status == STATUS_OK && values[SVG])
        status = write_svg(plan, values[SVG]);
    if (status == STATUS_OK && values[JSON])
        status = print_json(plan);
    else if (status == STATUS_OK)
        status = print_text(libbind_plan_table(plan, &error), &error);
    libbind_plan_free(plan);
    libbind_claims_free(claims);
    return status;
}

static int run(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    struct libbind_step *step = NULL;
    struct libbind_node *node = NULL;
    const char *topology = values[TOPOLOGY] ? values[TOPOLOGY] : getenv("HWLOC_XMLFILE");
    if (values[SVG] && is_topology_file(values[SVG], topology))
        return report(STATUS_INVALID, "--svg would overwrite the topology '%s'; name another file",
                      values[SVG]);

    int status = describe_step(values, &step);
    if (status == STATUS_OK)
        status = describe_node(values, &node);
    if (status == STATUS_OK)
        status = print_plan(values, node, arguments->policy, step);
    libbind_node_free(node);
    libbind_step_free(step);
    return status;
}

const struct subcommand plan_subcommand = {
    .synopsis = "plan [OPTION...] [POLICY]",
    .summary = "Print where a step's tasks would run, on this machine or any other.",
    .options = options,
    .count = COUNT(options),
    .takes_policy = true,
    .run = run,
};
