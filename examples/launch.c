/* A complete launcher for one node: starts TASKS copies of a command, each bound by libbind.
 *
 *     cc -D_GNU_SOURCE -o launch launch.c $(pkg-config --cflags --libs libbind)
 *     ./launch POLICY TASKS COMMAND [ARGUMENT...]
 *
 * A task finds its number in LAUNCH_RANK. */
#include <libbind.h>
#include <limits.h>
#include <stdbool.h>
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
    int result = 0;
    for (unsigned task = 0; result == 0 && task < libbind_plan_tasks(plan); task++)
        result = start_task(plan, task, command, error);
    for (int status; wait(&status) > 0;)
        if (status != 0)
            result = -1;
    return result;
}

/* The name gives the tasks a fabric key that no other step on the node has. */
static int describe_step(struct libbind_step *step, const char *program,
                         struct libbind_error **error)
{
    char name[sizeof "launch-2147483647"];
    snprintf(name, sizeof name, "launch-%d", getpid());
    if (libbind_step_inherit(step, error) ||
        libbind_step_set_text(step, LIBBIND_STEP_NAME, name, error) ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, program, error))
        return -1;
    return libbind_step_set_number(step, LIBBIND_STEP_NODES, 1, error);
}

/* The library decides what is to be said, and prints nothing itself. Until the ledger is closed,
 * the user's other launches keep clear of what this one claims. */
static int decide_and_run(struct libbind_launch *launch, struct libbind_node *node,
                          struct libbind_step *step, char **command, struct libbind_error **error)
{
    struct libbind_ledger *ledger = libbind_launch_ledger(launch, node, step);
    enum libbind_verdict verdict = libbind_launch_decide(launch, node, step, ledger);
    /* With no site, there is a plan unless the step is refused. */
    const struct libbind_plan *plan = libbind_launch_plan(launch);
    bool table =
        plan && libbind_policy_flags(libbind_launch_policy(launch)) & LIBBIND_POLICY_VERBOSE;
    const char *message;

    for (unsigned i = 0; (message = libbind_launch_message(launch, i, NULL)); i++)
        fprintf(stderr, "%s%s\n", table ? "" : "launch: ", message);
    int result = verdict == LIBBIND_VERDICT_BIND ? run_tasks(plan, command, error) : -1;
    libbind_ledger_close(ledger);
    return result;
}

static int print_help(struct libbind_error **error)
{
    char *help = libbind_policy_help(error);
    int result = help && fputs(help, stdout) >= 0 ? 0 : -1;

    free(help);
    return result;
}

static int run_step(struct libbind_launch *launch, unsigned tasks, char **command,
                    struct libbind_error **error)
{
    if (libbind_policy_flags(libbind_launch_policy(launch)) & LIBBIND_POLICY_HELP)
        return print_help(error);
    struct libbind_node *node = libbind_launch_discover(launch, error);
    struct libbind_step *step = node ? libbind_step_new(tasks, error) : NULL;
    int result = -1;
    if (step && describe_step(step, command[0], error) == 0)
        result = decide_and_run(launch, node, step, command, error);
    libbind_step_free(step);
    libbind_node_free(node);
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
    unsetenv("LAUNCH_RANK"); /* an outer launch's */

    struct libbind_error *error = NULL;
    struct libbind_launch *launch = libbind_launch_new(NULL, &error);
    int result = -1;
    if (launch && libbind_launch_set(launch, LIBBIND_LAUNCH_STEP_POLICY, argv[1], &error) == 0)
        result = run_step(launch, (unsigned)tasks, argv + 3, &error);
    if (error)
        fprintf(stderr, "launch: %s\n", libbind_error_message(error));
    libbind_error_free(error);
    libbind_launch_free(launch);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
