/* A complete launcher for one node: starts TASKS copies of a command, each bound by libbind.
 *
 *     cc -D_GNU_SOURCE -o launch launch.c $(pkg-config --cflags --libs libbind)
 *     ./launch POLICY TASKS COMMAND [ARGUMENT...]
 *
 * A task finds its number in LAUNCH_RANK. */
#include <libbind.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns `environment` with one more variable. The strings are borrowed. */
static char **with_variable(char **environment, char *variable)
{
    size_t count = 0;
    while (environment[count])
        count++;
    char **longer = calloc(count + 2, sizeof *longer);
    if (longer) {
        longer[0] = variable;
        memcpy(longer + 1, environment, count * sizeof *longer);
    }
    return longer;
}

/* Everything is allocated before fork(), so this is safe in a parent that has threads. */
static int start_task(const struct libbind_plan *plan, unsigned task, char **command,
                      struct libbind_error **error)
{
    char **planned = libbind_plan_environment(plan, task, error);
    if (!planned)
        return -1;
    char rank[sizeof "LAUNCH_RANK=4294967295"];
    snprintf(rank, sizeof rank, "LAUNCH_RANK=%u", task);
    char **environment = with_variable(planned, rank);

    pid_t child = environment ? fork() : -1;
    if (child == 0) {
        static const char message[] = "launch: cannot bind or run a task\n";
        if (libbind_plan_apply(plan, task) == 0)
            execvpe(command[0], command, environment);
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        _exit(EXIT_FAILURE);
    }
    if (child < 0)
        perror("launch: cannot start a task");
    free(environment);
    free(planned);
    return child < 0 ? -1 : 0;
}

static int run_tasks(const struct libbind_plan *plan, char **command, struct libbind_error **error)
{
    enum libbind_note kind;
    const char *note;
    for (unsigned i = 0; (note = libbind_plan_note(plan, i, &kind)); i++)
        if (kind == LIBBIND_NOTE_WARNING)
            fprintf(stderr, "launch: %s\n", note);

    int result = 0;
    for (unsigned task = 0; result == 0 && task < libbind_plan_tasks(plan); task++)
        result = start_task(plan, task, command, error);
    for (int status; wait(&status) > 0;)
        if (status != 0)
            result = -1;
    return result;
}

static int launch(const char *text, unsigned tasks, char **command, struct libbind_error **error)
{
    struct libbind_policy *policy = libbind_policy_parse(NULL, text, error);
    struct libbind_node *node = policy ? libbind_node_discover(NULL, error) : NULL;
    struct libbind_step *step = node ? libbind_step_new(tasks, error) : NULL;
    struct libbind_plan *plan = NULL;
    if (step && libbind_step_inherit(step, error) == 0 &&
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, command[0], error) == 0)
        plan = libbind_plan_new(node, policy, step, error);

    int result = plan ? run_tasks(plan, command, error) : -1;
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_node_free(node);
    libbind_policy_free(policy);
    return result;
}

int main(int argc, char **argv)
{
    char *end = NULL;
    unsigned long tasks = argc > 3 ? strtoul(argv[2], &end, 10) : 0;
    if (tasks == 0 || tasks > UINT_MAX || *end) {
        fputs("Usage: launch POLICY TASKS COMMAND [ARGUMENT...]\n", stderr);
        return EXIT_FAILURE;
    }
    struct libbind_error *error = NULL;
    int result = launch(argv[1], (unsigned)tasks, argv + 3, &error);
    if (error)
        fprintf(stderr, "launch: %s\n", libbind_error_message(error));
    libbind_error_free(error);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
