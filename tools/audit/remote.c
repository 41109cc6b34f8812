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

/* A job, or one component of a heterogeneous job. srun and the tasks' variables know a component by
 * the first one's number. */
struct part {
    uint32_t job;
    long group;
    unsigned nodes;
};

struct parts {
    struct part *parts;
    size_t count;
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

/* Returns whether the command succeeded. */
static bool finish(struct child *child)
{
    int status = 0;
    fclose(child->output);
    waitpid(child->pid, &status, 0);
    return status == 0;
}

/* squeue fails alike for a job that Slurm has forgotten and for a controller that is down. */
static const char *absence(bool answered)
{
    return answered ? "is not running" : "cannot be found, for the reason that squeue gives above";
}

/* Adds the part that a line of squeue's describes, if it was asked for. It must run and be ours. */
static int add_part(const struct target *target, char *line, struct parts *parts)
{
    char *rest;
    struct part part = {.group = NO_GROUP};
    uint32_t own = (uint32_t)strtoul(line, &rest, 10);
    const char *name = strtok_r(NULL, " ", &rest);
    part.job = own;
    if (name && strchr(name, '+')) {
        part.job = (uint32_t)strtoul(name, NULL, 10);
        part.group = strtol(strchr(name, '+'), NULL, 10);
    }
    /* An array's number also lists its other jobs. */
    if ((own != target->id.job && part.job != target->id.job) ||
        (target->group != NO_GROUP && target->group != part.group))
        return STATUS_OK;

    part.nodes = (unsigned)strtoul(rest, &rest, 10);
    bool ours = strtoul(rest, &rest, 10) == getuid();
    const char *user = strtok_r(NULL, " \n", &rest);
    const char *state = strtok_r(NULL, " \n", &rest);
    if (!state || strcmp(state, "RUNNING") != 0)
        return report(STATUS_INVALID, "job %s is %s, not running", target->text,
                      state ? state : "unknown");
    if (!ours)
        return report(STATUS_INVALID,
                      "job %s is %s's, and Slurm starts steps only for a job's owner; use "
                      "'sudo -u %s', or --here as root on one of its nodes",
                      target->text, user, user);
    *APPEND(parts->parts, parts->count) = part;
    return STATUS_OK;
}

static int find_parts(const struct target *target, struct parts *parts)
{
    char *number = format_text("%u", target->id.job);
    const char *command[] = {"squeue", "--noheader", "--format=%A %i %D %U %u %T",
                             "--jobs", number,       NULL};
    struct child squeue = start(command);
    int status = squeue.output ? STATUS_OK : STATUS_INVALID;
    char *line = NULL;
    size_t size;
    while (squeue.output && getline(&line, &size, squeue.output) > 0)
        if (status == STATUS_OK)
            status = add_part(target, line, parts);
    bool answered = squeue.output && finish(&squeue);
    if (status == STATUS_OK && parts->count == 0)
        status = report(STATUS_INVALID,
                        "job %s %s; 'bind-policy report --job %s' explains one that has ended",
                        target->text, absence(answered), number);
    free(line);
    free(number);
    return status;
}

/* A job of an array, as 12_3, has a number of its own. The caller frees it. Returns NULL after a
 * message. */
static char *find_own_number(const char *name)
{
    const char *command[] = {"squeue", "--noheader", "--format=%A", "--jobs", name, NULL};
    struct child squeue = start(command);
    if (!squeue.output)
        return NULL;
    char line[sizeof "4294967295\n"];
    bool found = fgets(line, sizeof line, squeue.output) != NULL;
    bool answered = finish(&squeue);
    if (!found)
        report(STATUS_INVALID, "job %s %s", name, absence(answered));
    return found ? format_text("%lu", strtoul(line, NULL, 10)) : NULL;
}

int find_job(const char *text, struct target *target)
{
    *target = (struct target){.text = text, .group = NO_GROUP};
    if (fnmatch("+([0-9])[_+]+([0-9])?(.*)", text, FNM_EXTMATCH) != 0)
        return job_id_read(text, &target->id);

    const char *step = strchrnul(text, '.');
    char *name = need(strndup(text, (size_t)(step - text)));
    const char *plus = strchr(name, '+');
    if (plus)
        target->group = strtol(plus, NULL, 10);
    char *number = plus ? need(strndup(name, (size_t)(plus - name))) : find_own_number(name);
    char *id = number ? format_text("%s%s", number, step) : NULL;
    int status = id ? job_id_read(id, &target->id) : STATUS_INVALID;
    free(id);
    free(number);
    free(name);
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
    size_t before = json_array_size(nodes);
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
    if (json_array_size(nodes) - before == count)
        return STATUS_OK;
    return report(
        STATUS_INVALID,
        "%zu of the job's %u nodes answered; each needs bind-policy at the same path as here",
        json_array_size(nodes) - before, count);
}

static void add_words(const char ***command, size_t *length, const char *const *words, size_t most)
{
    for (size_t i = 0; i < most && words[i]; i++)
        *APPEND(*command, *length) = words[i];
}

static int run_audits(const struct job_id *job, const struct part *part, const char *const *options,
                      json_t *nodes)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return report(STATUS_INVALID, "cannot find this program's path: %s", strerror(errno));
    char *number = format_text("%u", part->job);
    char *id = job->has_step ? step_name(part->job, job->step) : format_text("%u", part->job);
    char *size = format_text("%u", part->nodes);
    char *group = part->group == NO_GROUP ? NULL : format_text("--het-group=%ld", part->group);
    const char *step[] = {"srun", "--jobid", number, "--nodes", size, "--ntasks", size, group};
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
    int status = srun.output ? collect(&srun, part->nodes, nodes) : STATUS_INVALID;
    free(command);
    free(group);
    free(size);
    free(id);
    free(number);
    free(self);
    return status;
}

int audit_job(const struct target *target, const char *const *options, json_t *nodes)
{
    struct parts parts = {0};
    int status = find_parts(target, &parts);
    for (size_t i = 0; status == STATUS_OK && i < parts.count; i++)
        status = run_audits(&target->id, &parts.parts[i], options, nodes);
    free(parts.parts);
    return status;
}
