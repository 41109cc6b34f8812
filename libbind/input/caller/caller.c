#include "input/caller/caller.h"

#include "base/error.h"
#include "base/strings.h"
#include "input/environment.h"

#include <envz.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* mpirun copies the variables of its own node to ranks on others, but not to their daemons. */
const char *caller_job_variable(const struct caller *caller, const char *name)
{
    return caller->daemon.text ? envz_get(caller->daemon.text, caller->daemon.length, name)
                               : getenv(name);
}

unsigned caller_job_number(const struct caller *caller, const char *name)
{
    unsigned number = 0;

    read_decimal(caller_job_variable(caller, name), &number);
    return number;
}

static const char *option_of(const struct caller *caller, enum libbind_self_text field)
{
    return caller->options[field] ? caller->options[field] : "the option";
}

void text_add_option(struct text *text, const struct caller *caller, enum libbind_self_text field,
                     const char *value)
{
    const char *option = option_of(caller, field);

    text_add(text, "%s%s%s", option, strchr(option, '=') ? "" : " ", value);
}

/* Leaves `number` as it is if `text` is NULL. */
static int take_number(const char *name, const char *text, unsigned least, unsigned *number,
                       struct libbind_error **error)
{
    if (!text || (read_decimal(text, number) && *number >= least && *number != NONE))
        return 0;
    if (*text && !text[strspn(text, "0123456789")] && text[strspn(text, "0")])
        return fail(error, LIBBIND_ERROR_INVALID, "%s: '%s' is too large", name, text);
    return fail(error, LIBBIND_ERROR_INVALID, "%s needs a whole number from %u up, not '%s'", name,
                least, text);
}

static int take_given(const struct caller *caller, enum libbind_self_text field, unsigned least,
                      unsigned *number, struct libbind_error **error)
{
    return take_number(option_of(caller, field), caller->texts[field], least, number, error);
}

/* Ends a message with the option that gives what is missing. */
static int ask_for(const struct caller *caller, enum libbind_self_text field, struct text *message,
                   struct libbind_error **error)
{
    text_add_option(message, caller, field, "N");
    return fail_text(error, LIBBIND_ERROR_INVALID, message);
}

static int take_launchers_numbers(struct caller *caller, unsigned *tasks,
                                  struct libbind_error **error)
{
    const struct launcher *launcher = caller->launcher;
    const char *rank = launcher->local_rank;
    const char *count = launcher->local_count;
    struct text message = {0};

    if (take_number(rank, launcher_value(rank), 0, &caller->task, error) < 0)
        return -1;
    if (caller->texts[LIBBIND_SELF_TASKS])
        return 0;
    *tasks = launcher->count_tasks ? launcher->count_tasks() : 0;
    if (take_number(count, launcher_value(count), 1, tasks, error) < 0)
        return -1;
    if (*tasks)
        return 0;
    text_add(&message, "%s does not say how many tasks this node has; give ", launcher->name);
    return ask_for(caller, LIBBIND_SELF_TASKS, &message, error);
}

static int find_numbers(struct caller *caller, unsigned *tasks, struct libbind_error **error)
{
    const char *rank = caller->texts[LIBBIND_SELF_TASK];
    struct text message = {0};

    if (take_given(caller, LIBBIND_SELF_TASKS, 1, tasks, error) < 0)
        return -1;
    if (rank && strcasecmp(rank, "any") == 0) {
        caller->task = NONE;
        return 0;
    }
    if (take_given(caller, LIBBIND_SELF_TASK, 0, &caller->task, error) < 0 ||
        (caller->launcher && take_launchers_numbers(caller, tasks, error) < 0))
        return -1;
    if (!caller->launcher && !rank && *tasks > 1) {
        text_add(&message, "no launcher says which of the %u tasks this is; give ", *tasks);
        return ask_for(caller, LIBBIND_SELF_TASK, &message, error);
    }
    if (caller->task < *tasks)
        return 0;
    text_add(&message, "local rank %u is past the last task, %u; give the node's count with ",
             caller->task, *tasks - 1);
    return ask_for(caller, LIBBIND_SELF_TASKS, &message, error);
}

/* Puts back the numbers that Hydra gave, where an earlier plan in this task replaced them. */
static int restore_hydras_ranks(struct libbind_step *step, struct libbind_error **error)
{
    const char *const names[] = {launchers[HYDRA].local_rank, launchers[HYDRA].local_count};
    struct text entries[COUNT_OF(names)] = {0};
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = launcher_value(names[i]);

        if (value)
            text_add(&entries[i], "%s=%s", names[i], value);
        for (char **entry = step->environment; entries[i].data && *entry; entry++)
            *entry = same_name(*entry, names[i]) ? entries[i].data : *entry;
    }
    char **environment =
        entries[0].failed || entries[1].failed
            ? NULL
            : strings_pack(step->environment, strings_count(step->environment), NULL);
    if (!environment)
        result = fail_memory(error);
    free(step->environment);
    step->environment = environment;
    step->launcher_ranks = true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        text_clear(&entries[i]);
    return result;
}

int caller_identify(struct caller *caller, struct libbind_error **error)
{
    unsigned tasks = 1;

    /* A task that is numbered by hand has a launcher that we do not know, inside any that we do. */
    if (!caller->texts[LIBBIND_SELF_TASK])
        caller->launcher = launcher_find(true, &caller->launcher_pid);
    if (caller->launcher != &launchers[SLURM])
        caller->daemon = process_read(caller->launcher_pid, "environ");

    if (find_numbers(caller, &tasks, error) < 0 ||
        !(caller->step = libbind_step_new(tasks, error)) ||
        libbind_step_inherit(caller->step, error) < 0)
        return -1;
    return caller->launcher == &launchers[HYDRA] ? restore_hydras_ranks(caller->step, error) : 0;
}

static int find_name(struct caller *caller, struct libbind_error **error)
{
    struct text name = {0};

    if (caller->texts[LIBBIND_SELF_NAME] || !caller->launcher)
        return libbind_step_set_text(caller->step, LIBBIND_STEP_NAME,
                                     caller->texts[LIBBIND_SELF_NAME], error);
    text_add_step_name(&name, caller->launcher, caller->launcher_pid);
    caller->step->name = text_finish(&name, error);
    return caller->step->name ? 0 : -1;
}

/* A list such as "6(x2),5" gives the tasks of each node. */
static unsigned most_of_list(const char *list)
{
    unsigned most = 0;

    for (; list; list = strchr(list, ',')) {
        list += *list == ',';
        most = most_of(most, (unsigned)strtoul(list, NULL, 10));
    }
    return least_of(most, MAX_TASKS);
}

static void find_extent(const struct caller *caller)
{
    const struct launcher *launcher = caller->launcher;
    struct libbind_step *step = caller->step;
    unsigned job_nodes = caller_job_number(caller, "SLURM_JOB_NUM_NODES");
    unsigned all = 0;

    if (!launcher)
        return;
    /* Open MPI 5 and Hydra do not count their nodes, which are at most the job's. */
    if (read_decimal(launcher_value(launcher->count), &all) && all == step->tasks)
        step->nodes = 1;
    else if (!read_decimal(launcher_value(launcher->nodes), &step->nodes) && all > step->tasks &&
             job_nodes > 1)
        step->nodes = job_nodes;
    if (step->nodes < 2)
        return;
    if (launcher == &launchers[SLURM]) {
        step->most_tasks = most_of_list(getenv("SLURM_STEP_TASKS_PER_NODE"));
    } else if (all > step->tasks) {
        /* Of the other nodes we know only that the fullest has no fewer tasks than their mean. */
        unsigned mean = (all - step->tasks - 1) / (step->nodes - 1) + 1;

        step->most_tasks = most_of(step->tasks, least_of(mean, MAX_TASKS));
    }
}

static int find_size(struct caller *caller, struct libbind_error **error)
{
    struct libbind_step *step = caller->step;
    unsigned asked = caller_job_number(caller, "SLURM_CPUS_PER_TASK");
    unsigned size = 0;

    /* Slurm's variable may be left from the job, with a step that was not given that size. */
    if (caller->launcher == &launchers[SLURM] && !caller->texts[LIBBIND_SELF_CPUS] &&
        asked <= set_count(&step->cpus) / step->tasks)
        size = asked;
    if (caller->agent) {
        step->job_cpus = least_of(asked, MAX_CPUS + 1);
        step->cpus_per_gpu = least_of(caller_job_number(caller, "SLURM_CPUS_PER_GPU"), MAX_CPUS);
    }
    step->threads_per_core =
        least_of(caller_job_number(caller, "SLURM_THREADS_PER_CORE"), MAX_CPUS);
    if (take_given(caller, LIBBIND_SELF_CPUS_PER_TASK, 1, &size, error) < 0)
        return -1;
    return libbind_step_set_number(step, LIBBIND_STEP_CPUS_PER_TASK, size, error);
}

/* `bind-policy exec` is itself the user's choice of CPUs, and so replaces a launcher's. */
static int find_users_binding(struct caller *caller, struct libbind_error **error)
{
    struct libbind_step *step = caller->step;
    const char *memory = caller_job_variable(caller, "SLURM_MEM_BIND_TYPE");
    struct text option = {0};

    /* From 23.11, Slurm itself says "none" in the step that starts another launcher's daemons. */
    if (memory && caller->launcher != &launchers[SLURM] && strcmp(memory, "none") == 0)
        memory = NULL;
    step->keep_memory = (memory && *memory) || getenv("HYDRA_MEMBIND") || getenv("I_MPI_BIND_NUMA");
    if (caller->agent)
        caller_find_binding(caller, &option);
    if (!option.length && !option.failed)
        return 0;
    text_add(&option, "'s");
    step->keep_cpus = true;
    step->kept_by = text_finish(&option, error);
    return step->kept_by ? 0 : -1;
}

int caller_describe(struct caller *caller, const struct libbind_node *node,
                    struct libbind_error **error)
{
    find_extent(caller);
    if (caller_find_cpus(caller, node, error) < 0 || caller_find_gpus(caller, error) < 0 ||
        find_size(caller, error) < 0 || find_users_binding(caller, error) < 0 ||
        find_name(caller, error) < 0)
        return -1;
    return libbind_step_set_text(caller->step, LIBBIND_STEP_PROGRAM,
                                 caller->texts[LIBBIND_SELF_PROGRAM], error);
}

void caller_clear(struct caller *caller)
{
    for (size_t i = 0; i < CALLER_TEXTS; i++) {
        free(caller->texts[i]);
        free(caller->options[i]);
    }
    free(caller->daemon.text);
    libbind_step_free(caller->step);
}
