/* bind-policy exec: binds one task of any launcher's step, then becomes its program. */
#include "arguments.h"
#include "commands.h"
#include "report.h"
#include "state.h"

#include <errno.h>
#include <paths.h>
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
    AGENT,
};

static const struct command_option options[] = {
    [TASKS] = {"ntasks", 'n', "N", "tasks on this node (default: ask the launcher)"},
    [RANK] = {"local-rank", 'r', "N|any", "this task's number among them, from 0 (likewise)"},
    [CPUS_PER_TASK] = {"cpus-per-task", 'c', "N", "CPUs for each task, as srun -c"},
    [CPUS] = {"cpus", 0, "LIST", "the step's CPUs on this node, by OS number"},
    [NAME] = {"name", 0, "TEXT", "the step's name, from which its fabric key is made"},
    [STATE] = STATE_OPTION,
    [AGENT] = {"agent", 0, "TEXT", "a job's settings, as the policy word mpirun writes them"},
};

/* Open MPI 4 looks for a program in its --path, then in PATH, then in the working directory, but
 * gives its agent the name as it was typed. */
static void exec_as_mpirun(char **command, char **environment)
{
    const char *first = getenv("OMPI_exec_path");
    const char *usual = getenv("PATH");
    char **own = environ;
    char *path;

    if (asprintf(&path, "PATH=%s%s%s:.", first ? first : "", first ? ":" : "",
                 usual ? usual : _PATH_DEFPATH) < 0)
        return;
    /* execvpe() searches our own PATH, which the program is not to have. */
    environ = (char *[]){path, NULL};
    execvpe(command[0], command, environment);
    environ = own;
    free(path);
}

/* Returns only on failure, with the status that a shell would give. */
static int become(const struct arguments *arguments, char **environment)
{
    char **command = arguments->command;

    if (arguments->values[AGENT])
        exec_as_mpirun(command, environment);
    else
        execvpe(command[0], command, environment);
    int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return report(status, "cannot run '%s': %s", command[0], strerror(errno));
}

static int describe(struct libbind_self *self, const struct arguments *arguments,
                    struct libbind_error **error)
{
    const char *const *values = arguments->values;

    return libbind_self_set(self, LIBBIND_SELF_TASKS, "-n", values[TASKS], error) ||
           libbind_self_set(self, LIBBIND_SELF_TASK, "--local-rank", values[RANK], error) ||
           libbind_self_set(self, LIBBIND_SELF_CPUS_PER_TASK, "-c", values[CPUS_PER_TASK], error) ||
           libbind_self_set(self, LIBBIND_SELF_CPUS, "--cpus", values[CPUS], error) ||
           libbind_self_set(self, LIBBIND_SELF_NAME, "--name", values[NAME], error) ||
           libbind_self_set(self, LIBBIND_SELF_STATE, "--state", values[STATE], error) ||
           libbind_self_set(self, LIBBIND_SELF_PROGRAM, NULL, arguments->command[0], error);
}

/* On standard error, since the output is the program's. A table stands as `plan` prints it. */
static void explain(const struct libbind_self *self, const struct libbind_launch *launch)
{
    bool table = libbind_launch_plan(launch) &&
                 libbind_policy_flags(libbind_launch_policy(launch)) & LIBBIND_POLICY_VERBOSE;
    const char *line;

    for (unsigned i = 0; (line = libbind_self_message(self, i)); i++)
        fprintf(stderr, "%s%s\n", table ? "" : "bind-policy: ", line);
}

static int start(const struct arguments *arguments, const struct libbind_launch *launch,
                 unsigned task)
{
    const struct libbind_plan *plan = libbind_launch_plan(launch);
    struct libbind_error *error = NULL;
    int failure = libbind_plan_apply(plan, task);

    if (failure)
        report(STATUS_UNMET, "cannot bind task %u: %s", task, strerror(failure));
    if (failure && libbind_launch_needs(launch, NULL, NULL) & LIBBIND_NEED_SUCCESS)
        return STATUS_UNMET;

    char **environment = libbind_plan_environment(plan, task, &error);
    int status = environment ? become(arguments, environment) : report_error(error);
    free(environment);
    return status;
}

static int decide(const struct arguments *arguments, struct libbind_self *self,
                  struct libbind_launch *launch)
{
    enum libbind_verdict verdict = libbind_self_decide(self, launch);

    explain(self, launch);
    if (verdict == LIBBIND_VERDICT_BIND)
        return start(arguments, launch, libbind_self_task(self));
    if (verdict == LIBBIND_VERDICT_LEAVE)
        return become(arguments, environ);
    return libbind_error_code(libbind_launch_error(launch)) == LIBBIND_ERROR_INVALID
               ? STATUS_INVALID
               : STATUS_UNMET;
}

/* The user's own agent wins, and so does their own `exec`. */
static bool runs_exec(char **command)
{
    return strcmp(basename(command[0]), "bind-policy") == 0 && command[1] &&
           strcmp(command[1], "exec") == 0;
}

static int run(const struct arguments *arguments)
{
    const char *settings = arguments->values[AGENT];
    struct libbind_error *error = NULL;

    if (settings && runs_exec(arguments->command))
        return become(arguments, environ);

    struct libbind_launch *launch =
        settings ? libbind_launch_resume(settings, &error) : libbind_launch_new(NULL, &error);
    struct libbind_self *self = launch ? libbind_self_new(&error) : NULL;
    bool ready = self && describe(self, arguments, &error) == 0 &&
                 (!arguments->words || libbind_launch_set(launch, LIBBIND_LAUNCH_STEP_POLICY,
                                                          arguments->words, &error) == 0);
    int status = ready ? decide(arguments, self, launch) : report_error(error);
    libbind_launch_free(launch);
    libbind_self_free(self);
    return status;
}

const struct subcommand exec_subcommand = {
    .synopsis = "exec [OPTION...] [POLICY] -- COMMAND [ARGUMENT...]",
    .summary = "Bind one task of any launcher, then run COMMAND in its place.",
    .options = options,
    .count = COUNT(options),
    .takes_policy = true,
    .takes_command = true,
    .run = run,
};
