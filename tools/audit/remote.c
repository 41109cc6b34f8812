#include "remote.h"

#include "allocate.h"
#include "arguments.h"
#include "report.h"
#include "values.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The step takes none of the job's resources, and a policy of the site's leaves it alone. */
static const char *const srun_options[] = {
    "--overlap",        "--whole",    "--ntasks-per-node=1",  "--cpus-per-task=1", "--gres=none",
    "--cpu-bind=none",  "--mpi=none", "--kill-on-bad-exit=0", "--wait=0",          "--immediate=60",
    "--job-name=audit", "--chdir=/",  "--input=none",         "--label",           "--quiet",
};

/* A job's findings make the audits exit with 1, which srun would report as an error. */
#define IGNORE_FINDINGS "\"$0\" \"$@\"; [ $? -le 1 ]"

struct child {
    pid_t pid;
    FILE *output;
};

struct answer {
    char *text;
    size_t length;
    FILE *stream;
};

/* Slurm's commands take options from the environment, which may be another job's. */
static char **clean_environment(void)
{
    char **clean = NULL;
    size_t count = 0;
    for (char **variable = environ; *variable; variable++)
        if (fnmatch("@(?(_)SLURM|SRUN|SQUEUE)_*", *variable, FNM_EXTMATCH) != 0 ||
            fnmatch("SLURM_@(CONF|CONF_SERVER|JWT)=*", *variable, FNM_EXTMATCH) == 0)
            *APPEND(clean, count) = *variable;
    *APPEND(clean, count) = NULL;
    return clean;
}

/* After a failure, which it reports, the child has no output. */
static struct child start(const char **command)
{
    struct child child = {0};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        report(STATUS_INVALID, "cannot make a pipe: %s", strerror(errno));
        return child;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char **environment = clean_environment();
    int error = posix_spawnp(&child.pid, command[0], &actions, NULL, (char **)command, environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        report(STATUS_INVALID, "cannot run %s: %s; --here looks at this node alone", command[0],
               strerror(error));
        return child;
    }
    child.output = need(fdopen(ends[0], "r"));
    return child;
}

static void finish(struct child *child)
{
    fclose(child->output);
    waitpid(child->pid, NULL, 0);
}

/* Finds how many nodes the job has, if it runs and is ours. */
static int count_nodes(const char *number, unsigned *nodes)
{
    const char *command[] = {"squeue", "--noheader", "--format=%A %D %U %u %T",
                             "--jobs", number,       NULL};
    struct child squeue = start(command);
    if (!squeue.output)
        return STATUS_INVALID;

    /* An array's number also lists its other jobs. */
    char *line = NULL;
    size_t size;
    char *rest = NULL;
    while (!rest && getline(&line, &size, squeue.output) > 0)
        if (strtoul(line, &rest, 10) != strtoul(number, NULL, 10))
            rest = NULL;
    finish(&squeue);

    int status = STATUS_OK;
    if (rest) {
        *nodes = (unsigned)strtoul(rest, &rest, 10);
        bool ours = strtoul(rest, &rest, 10) == getuid();
        const char *user = strtok_r(NULL, " \n", &rest);
        const char *state = strtok_r(NULL, " \n", &rest);
        if (!state || strcmp(state, "RUNNING") != 0)
            status = report(STATUS_INVALID, "job %s is %s, not running", number,
                            state ? state : "unknown");
        else if (!ours)
            status = report(STATUS_INVALID,
                            "job %s is %s's, and Slurm starts steps only for a job's owner; use "
                            "'sudo -u %s', or --here as root on one of its nodes",
                            number, user, user);
    } else {
        status = report(
            STATUS_INVALID,
            "job %s is not running; 'bind-policy report --job %s' explains one that has ended",
            number, number);
    }
    free(line);
    return status;
}

/* A part of an array or of a heterogeneous job, as 12_3 or 12+1, has a number of its own. */
int find_job(const char *text, struct job_id *id)
{
    if (fnmatch("+([0-9])[_+]+([0-9])?(.*)", text, FNM_EXTMATCH) != 0)
        return job_id_read(text, id);
    const char *step = strchrnul(text, '.');
    char *part = need(strndup(text, (size_t)(step - text)));
    const char *command[] = {"squeue", "--noheader", "--format=%A", "--jobs", part, NULL};
    struct child squeue = start(command);
    int status = STATUS_INVALID;
    if (squeue.output) {
        char number[sizeof "4294967295\n"];
        bool found = fgets(number, sizeof number, squeue.output) != NULL;
        finish(&squeue);
        char *own = found ? format_text("%lu%s", strtoul(number, NULL, 10), step) : NULL;
        status = own ? job_id_read(own, id) : report(STATUS_INVALID, "job %s is not running", part);
        free(own);
    }
    free(part);
    return status;
}

/* srun cuts a long line into pieces, and labels each: "12: PIECE". */
static void read_answers(FILE *output, struct answer *answers, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        answers[i].stream = need(open_memstream(&answers[i].text, &answers[i].length));
    char *line = NULL;
    size_t size;
    while (getline(&line, &size, output) > 0) {
        char *piece;
        unsigned long node = strtoul(line, &piece, 10);
        if (node < count && strncmp(piece, ": ", 2) == 0)
            fwrite(piece + 2, 1, strcspn(piece + 2, "\n"), answers[node].stream);
    }
    free(line);
    for (unsigned i = 0; i < count; i++)
        fclose(answers[i].stream);
}

/* A site's task prolog may print before the audit does. */
static int collect(struct child *srun, unsigned count, json_t *nodes)
{
    struct answer *answers = allocate(count, sizeof *answers);
    read_answers(srun->output, answers, count);
    finish(srun);
    for (unsigned i = 0; i < count; i++) {
        const char *start = strstr(answers[i].text, "{\"format\"");
        json_t *answer = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        json_array_extend(nodes, json_object_get(answer, "nodes"));
        json_decref(answer);
        free(answers[i].text);
    }
    free(answers);
    if (json_array_size(nodes) == count)
        return STATUS_OK;
    return report(
        STATUS_INVALID,
        "%zu of the job's %u nodes answered; each needs bind-policy at the same path as here",
        json_array_size(nodes), count);
}

static void add_words(const char ***command, size_t *length, const char *const *words, size_t most)
{
    for (size_t i = 0; i < most && words[i]; i++)
        *APPEND(*command, *length) = words[i];
}

static int run_audits(const struct job_id *job, const char *number, unsigned count,
                      const char *const *options, json_t *nodes)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return report(STATUS_INVALID, "cannot find this program's path: %s", strerror(errno));
    char *id = job->has_step ? step_name(job->job, job->step) : format_text("%u", job->job);
    char *size = format_text("%u", count);
    const char *step[] = {"srun", "--jobid", number, "--nodes", size, "--ntasks", size};
    const char *audit[] = {"/bin/sh", "-c",     IGNORE_FINDINGS, self, "audit",
                           "--json",  "--here", "--job",         id};

    const char **command = NULL;
    size_t length = 0;
    add_words(&command, &length, step, COUNT(step));
    add_words(&command, &length, srun_options, COUNT(srun_options));
    add_words(&command, &length, audit, COUNT(audit));
    add_words(&command, &length, options, SIZE_MAX);
    *APPEND(command, length) = NULL;

    struct child srun = start(command);
    int status = srun.output ? collect(&srun, count, nodes) : STATUS_INVALID;
    free(command);
    free(size);
    free(id);
    free(self);
    return status;
}

int audit_job(const struct job_id *job, const char *const *options, json_t *nodes)
{
    unsigned count = 0;
    char *number = format_text("%u", job->job);
    int status = count_nodes(number, &count);
    if (status == STATUS_OK)
        status = run_audits(job, number, count, options, nodes);
    free(number);
    return status;
}
