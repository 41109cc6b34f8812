/* A plugin for Flux's job shell: flux run -o bind-policy=POLICY.
 *
 * The shell runs on each of a job's nodes, as the user. By shell.post-init, Flux has bound it to
 * the job's cores and has written the job's GPUs into the environment. */
#define FLUX_SHELL_PLUGIN_NAME "bind-policy"

#include <errno.h>
#include <flux/core.h>
#include <flux/shell.h>
#include <jansson.h>
#include <libbind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Hands the policy of a job that is a Flux instance to the jobs inside it. */
#define INSTANCE_POLICY "LIBBIND_FLUX_POLICY"

struct job {
    flux_shell_t *shell;
    struct libbind_launch *launch;
    struct libbind_node *node;
    struct libbind_step *step;
    struct libbind_ledger *ledger;
};

static void free_job(void *data)
{
    struct job *job = data;

    libbind_launch_free(job->launch);
    libbind_ledger_close(job->ledger);
    libbind_step_free(job->step);
    libbind_node_free(job->node);
    free(job);
}

/* A fatal error raises an exception, which ends the job on all its nodes. */
static void need(bool succeeded)
{
    if (succeeded)
        return;
    shell_die_errno(1, "cannot describe the job");
    __builtin_unreachable();
}

static void free_strings(char **strings)
{
    for (char **each = strings; *each; each++)
        free(*each);
    free(strings);
}

/* Returns an object as NAME=VALUE strings, where true gives a bare NAME and false nothing. */
static char **list_object(const char *text)
{
    json_t *object = text ? json_loads(text, 0, NULL) : NULL;
    char **strings = calloc(json_object_size(object) + 1, sizeof *strings);
    char **next = strings;
    const char *name;
    json_t *value;

    need(strings);
    json_object_foreach (object, name, value) {
        if (json_is_string(value))
            need(asprintf(next++, "%s=%s", name, json_string_value(value)) >= 0);
        else if (json_is_number(value))
            need(asprintf(next++, "%s=%g", name, json_number_value(value)) >= 0);
        else if (!json_is_false(value))
            need(asprintf(next++, "%s", name) >= 0);
    }
    json_decref(object);
    return strings;
}

/* A bare -o bind-policy arrives as the number 1. */
static const char *read_option(flux_shell_t *shell)
{
    json_t *value = NULL;

    flux_shell_getopt_unpack(shell, "bind-policy", "o", &value);
    if (!value || json_is_string(value))
        return json_string_value(value);
    if (json_is_true(value) || json_integer_value(value) == 1)
        return "auto";
    if (json_is_false(value) || (json_is_integer(value) && json_integer_value(value) == 0))
        return "off";
    shell_die(1, "-o bind-policy takes a policy's words, as in -o bind-policy=threads=4");
    return NULL;
}

/* Returns word `index` of the tasks' command, or "". */
static const char *command_word(flux_shell_t *shell, size_t index)
{
    json_t *command = NULL;

    flux_shell_info_unpack(shell, "{s:{s:[{s:o}]}}", "jobspec", "tasks", "command", &command);
    const char *word = json_string_value(json_array_get(command, index));
    return word ? word : "";
}

/* As under flux batch and flux alloc. */
static bool is_instance(flux_shell_t *shell)
{
    const char *action = command_word(shell, 1);

    return strcmp(basename(command_word(shell, 0)), "flux") == 0 &&
           (strcmp(action, "broker") == 0 || strcmp(action, "start") == 0);
}

/* An instance is to its jobs what a batch script is to its steps, and is itself left alone. */
static void hand_down(struct job *job, const char *outer, const char *words)
{
    const char *added = words && *words == '+' ? words + 1 : NULL;

    if (words)
        need(flux_shell_setenvf(job->shell, 1, INSTANCE_POLICY, "%s,%s",
                                added && outer ? outer : "", added ? added : words) == 0);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_STEP_POLICY, "off", NULL);
}

/* Returns the value of -o cpu-affinity or gpu-affinity, or NULL where it is as by default. */
static const char *users_affinity(flux_shell_t *shell, const char *option)
{
    const char *value = NULL;

    flux_shell_getopt_unpack(shell, option, "s", &value);
    return value && (strstr(value, "off") || strstr(value, "per-task") || strstr(value, "map:"))
               ? value
               : NULL;
}

/* A launch remembers a text that it could not take, and gives the reason with its verdict. */
static void give_words(struct job *job)
{
    const char *outer = flux_shell_getenv(job->shell, INSTANCE_POLICY);
    const char *words = read_option(job->shell);
    const char *cpus = users_affinity(job->shell, "cpu-affinity");
    const char *queue = NULL;
    int exclusive = 0;

    flux_shell_info_unpack(job->shell, "{s:{s:{s:{s?s}}}}", "jobspec", "attributes", "system",
                           "queue", &queue);
    flux_shell_jobspec_info_unpack(job->shell, "{s?b}", "node_exclusive", &exclusive);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_LAUNCHER, "Flux", NULL);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_PARTITION, queue, NULL);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_WHOLE_NODE, exclusive ? "" : NULL, NULL);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_UNBOUND, cpus ? strstr(cpus, "off") : NULL,
                       NULL);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_JOB_POLICY, outer, NULL);
    libbind_launch_set(job->launch, LIBBIND_LAUNCH_STEP_POLICY, words, NULL);
    if (is_instance(job->shell))
        hand_down(job, outer, words);
}

static int count_tasks(flux_shell_t *shell, int shell_rank)
{
    int tasks = 0;

    need(flux_shell_rank_info_unpack(shell, shell_rank, "{s:i}", "ntasks", &tasks) == 0);
    return tasks;
}

/* Returns the cores of a slot in a tree of requested resources, or 0. */
static json_int_t count_cores(json_t *resources)
{
    json_int_t cores = 0;

    for (size_t i = 0; !cores && i < json_array_size(resources); i++) {
        json_t *resource = json_array_get(resources, i);
        const char *type = json_string_value(json_object_get(resource, "type"));

        cores = type && strcmp(type, "core") == 0
                    ? json_integer_value(json_object_get(resource, "count"))
                    : count_cores(json_object_get(resource, "with"));
    }
    return cores;
}

/* From the request, since the shell's cores_per_slot grows to fill a whole node. One core is the
 * default, and no size. Under --tasks-per-node and the like, a slot is not a task. */
static unsigned given_cores_per_task(flux_shell_t *shell)
{
    json_t *resources = NULL;

    if (flux_shell_getopt(shell, "per-resource", NULL) == 1)
        return 0;
    flux_shell_info_unpack(shell, "{s:{s:o}}", "jobspec", "resources", &resources);
    json_int_t cores = count_cores(resources);
    return cores > 1 ? (unsigned)cores : 0;
}

static int describe_numbers(struct job *job, struct libbind_error **error)
{
    flux_shell_t *shell = job->shell;
    const struct taskmap *map = flux_shell_get_taskmap(shell);
    unsigned cores = given_cores_per_task(shell);
    int most = 0;

    for (int node = 0; node < taskmap_nnodes(map); node++)
        most = taskmap_ntasks(map, node) > most ? taskmap_ntasks(map, node) : most;
    const struct {
        enum libbind_step_number field;
        unsigned value;
    } numbers[] = {
        {LIBBIND_STEP_NODES, (unsigned)taskmap_nnodes(map)},
        {LIBBIND_STEP_MOST_TASKS, (unsigned)most},
        /* Flux counts cores, so a size takes one CPU of each. */
        {LIBBIND_STEP_CPUS_PER_TASK, cores},
        {LIBBIND_STEP_THREADS_PER_CORE, cores > 0},
        {LIBBIND_STEP_KEEP_CPUS, users_affinity(shell, "cpu-affinity") != NULL},
        {LIBBIND_STEP_KEEP_GPUS, users_affinity(shell, "gpu-affinity") != NULL},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (libbind_step_set_number(job->step, numbers[i].field, numbers[i].value, error) < 0)
            return -1;
    }
    return 0;
}

static int describe_texts(struct job *job, struct libbind_error **error)
{
    const char *gpus = "";

    need(flux_shell_rank_info_unpack(job->shell, -1, "{s:{s?s}}", "resources", "gpus", &gpus) == 0);
    const struct {
        enum libbind_step_text field;
        const char *value;
    } texts[] = {
        /* Unlike the id, the path differs between the jobs of nested instances. */
        {LIBBIND_STEP_NAME, flux_shell_getenv(job->shell, "FLUX_JOB_ID_PATH")},
        {LIBBIND_STEP_PROGRAM, command_word(job->shell, 0)},
        {LIBBIND_STEP_GPUS, gpus},
        {LIBBIND_STEP_KEPT_BY, "-o cpu-affinity's"},
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (libbind_step_set_text(job->step, texts[i].field, texts[i].value, error) < 0)
            return -1;
    }
    return 0;
}

/* Flux's own topology has no devices, and its core numbers change in a nested instance. The CPUs
 * are therefore the shell's own, and the node is discovered. */
static int describe(struct job *job, struct libbind_error **error)
{
    char *text;

    need(flux_shell_get_environ(job->shell, &text) == 0);
    char **environment = list_object(text);
    free(text);
    job->step = libbind_step_new((unsigned)count_tasks(job->shell, -1), error);
    bool failed = !job->step || libbind_step_inherit(job->step, error) < 0 ||
                  libbind_step_set_environment(job->step, environment, error) < 0 ||
                  describe_numbers(job, error) < 0 || describe_texts(job, error) < 0;
    free_strings(environment);
    if (failed || !(libbind_launch_needs(job->launch, NULL, job->step) & LIBBIND_NEED_PLAN))
        return failed ? -1 : 0;
    job->node = libbind_launch_discover(job->launch, error);
    return job->node ? 0 : -1;
}

static void print_messages(const struct job *job, enum libbind_verdict verdict)
{
    enum libbind_audience audience;
    const char *line;
    int shell_rank = 0;

    flux_shell_info_unpack(job->shell, "{s:i}", "rank", &shell_rank);
    for (unsigned i = 0; (line = libbind_launch_message(job->launch, i, &audience)); i++) {
        if (verdict == LIBBIND_VERDICT_REFUSE)
            shell_die(1, "%s", line);
        else if (audience == LIBBIND_TO_LOG)
            shell_debug("%s", line);
        else if (audience == LIBBIND_TO_NODE || shell_rank == 0)
            shell_log("%s", line);
    }
    need(verdict != LIBBIND_VERDICT_REFUSE);
}

static void print_help(void)
{
    char *help = libbind_policy_help(NULL);

    need(help);
    for (char *rest = help; rest;)
        shell_log("%s", strsep(&rest, "\n"));
    shell_die(0, "no task is run under the word help");
}

static unsigned current_task(flux_shell_t *shell)
{
    int task = 0;

    need(flux_shell_task_info_unpack(flux_shell_current_task(shell), "{s:i}", "localid", &task) ==
         0);
    return (unsigned)task;
}

static int set_variables(flux_plugin_t *plugin, const char *topic, flux_plugin_arg_t *arguments,
                         void *data)
{
    const struct job *job = data;
    flux_cmd_t *command = flux_shell_task_cmd(flux_shell_current_task(job->shell));
    char **changes =
        libbind_plan_variables(libbind_launch_plan(job->launch), current_task(job->shell), NULL);

    (void)plugin, (void)topic, (void)arguments;
    need(changes);
    for (char **change = changes; *change; change++) {
        char *value = *change;
        const char *name = strsep(&value, "=");

        if (value)
            need(flux_cmd_setenvf(command, 1, name, "%s", value) == 0);
        else
            flux_cmd_unsetenv(command, name);
    }
    free(changes);
    return 0;
}

/* In the task, between fork() and exec(). */
static int bind_task(flux_plugin_t *plugin, const char *topic, flux_plugin_arg_t *arguments,
                     void *data)
{
    const struct job *job = data;
    unsigned task = current_task(job->shell);
    int fault = libbind_plan_apply(libbind_launch_plan(job->launch), task);

    (void)plugin, (void)topic, (void)arguments;
    if (fault && libbind_launch_needs(job->launch, job->node, job->step) & LIBBIND_NEED_SUCCESS)
        shell_die(1, "cannot bind task %u: %s", task, strerror(fault));
    else if (fault)
        shell_warn("cannot bind task %u: %s", task, strerror(fault));
    return 0;
}

static int decide(flux_plugin_t *plugin, const char *topic, flux_plugin_arg_t *arguments,
                  void *data)
{
    struct job *job = data;
    struct libbind_error *error = NULL;

    (void)topic, (void)arguments;
    job->shell = flux_plugin_get_shell(plugin);
    give_words(job);
    if (libbind_policy_flags(libbind_launch_policy(job->launch)) & LIBBIND_POLICY_HELP)
        print_help();
    if (describe(job, &error) < 0)
        libbind_launch_set(job->launch, LIBBIND_LAUNCH_FAULT, libbind_error_message(error), NULL);
    libbind_error_free(error);
    job->ledger = libbind_launch_ledger(job->launch, job->node, job->step);

    enum libbind_verdict verdict =
        libbind_launch_decide(job->launch, job->node, job->step, job->ledger);
    print_messages(job, verdict);
    if (verdict != LIBBIND_VERDICT_BIND)
        return 0;
    if (flux_plugin_add_handler(plugin, "task.init", set_variables, job) < 0)
        return -1;
    return flux_plugin_add_handler(plugin, "task.exec", bind_task, job);
}

__attribute__((visibility("default"))) int flux_plugin_init(flux_plugin_t *plugin);

int flux_plugin_init(flux_plugin_t *plugin)
{
    struct job *job = calloc(1, sizeof *job);
    char **site = list_object(flux_plugin_get_conf(plugin));

    need(job && flux_plugin_aux_set(plugin, NULL, job, free_job) == 0);
    job->launch = libbind_launch_new(site, NULL);
    free_strings(site);
    need(job->launch && flux_plugin_set_name(plugin, FLUX_SHELL_PLUGIN_NAME) == 0);
    return flux_plugin_add_handler(plugin, "shell.post-init", decide, job);
}
