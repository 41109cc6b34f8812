/* bind-policy audit: looks at running tasks from outside, and says what is wrong with their
 * binding. It exits with 1 for findings, so any failure to look is 2. */
#include "audit.h"

#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "print.h"
#include "remote.h"
#include "report.h"
#include "values.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    JOB,
    HERE,
    SAMPLE,
    THREADS,
    JSON,
    SVG,
    WATCH,
};

enum {
    LONGEST_SAMPLE = 3600,
    /* Seconds between looks. Each look at a job starts a step, of which a job has only so many. */
    PAUSE_HERE = 2,
    PAUSE_FOR_JOB = 10,
};

#define DEFAULT_SAMPLE "0.5"

static const struct command_option options[] = {
    [JOB] = {"job", 'j', "ID", "a Slurm job on all its nodes, or one step as in 12.0"},
    [HERE] = {"here", 0, NULL, "with --job, look at this node alone and start no step"},
    [SAMPLE] = {"sample", 0, "SECONDS",
                "how long to watch the threads (default " DEFAULT_SAMPLE ")"},
    [THREADS] = {"threads", 0, NULL, "also list each thread"},
    [JSON] = {"json", 0, NULL, "print JSON instead of tables"},
    [SVG] = {"svg", 0, "FILE", "also draw a step's masks in FILE"},
    [WATCH] = {"watch", 0, NULL, "look again and again, until the tasks end"},
};

struct request {
    const char *const *values;
    const char *sample;
    double seconds;
    struct target job;
    pid_t *pids;
    struct choice choice;
    bool remote;
};

/* pgrep -d, and ps -p put commas between PIDs; "$(pidof NAME)" in quotes has spaces. */
static int read_pids(struct request *request, const char *operand)
{
    char *copy = need(strdup(operand));
    char *rest = copy;
    int status = STATUS_OK;
    for (const char *word; status == STATUS_OK && (word = strtok_r(NULL, ", \n", &rest));) {
        unsigned pid;
        if (!parse_number(word, &pid) || pid == 0 || pid > INT32_MAX)
            status = report(STATUS_INVALID,
                            "'%s' is not a PID; for a program's, give $(pgrep NAME)", word);
        else
            *APPEND(request->pids, request->choice.pid_count) = (pid_t)pid;
    }
    free(copy);
    return status;
}

/* One task of many may have ended since it was listed, so one live process is enough. */
static int check_pids(const struct choice *choice)
{
    if (choice->pid_count == 0)
        return report(STATUS_INVALID, "the list of PIDs is empty");
    for (size_t i = 0; i < choice->pid_count; i++)
        if (kill(choice->pids[i], 0) == 0 || errno != ESRCH)
            return STATUS_OK;
    return report(STATUS_INVALID, "there is no process %d; for a Slurm job, give --job %d",
                  choice->pids[0], choice->pids[0]);
}

static int read_request(const struct arguments *arguments, struct request *request)
{
    const char *const *values = request->values = arguments->values;
    char *end;
    request->sample = values[SAMPLE] ? values[SAMPLE] : DEFAULT_SAMPLE;
    request->seconds = strtod(request->sample, &end);
    if ((*end && strcmp(end, "s") != 0) ||
        !(request->seconds > 0 && request->seconds <= LONGEST_SAMPLE))
        return report(STATUS_INVALID, "--sample needs up to %d seconds, as 0.5 or 2, not '%s'",
                      LONGEST_SAMPLE, request->sample);
    if (values[SVG] && strcmp(values[SVG], "-") == 0 && !values[JSON])
        return report(STATUS_INVALID,
                      "'--svg -' puts the picture in the JSON; add --json, or name a file");
    if (values[JOB] && arguments->operand_count)
        return report(STATUS_INVALID, "give --job or PIDs, not both");
    if (values[JOB]) {
        request->choice.job = &request->job.id;
        request->remote = !values[HERE];
        return find_job(values[JOB], &request->job);
    }
    for (unsigned i = 0; i < arguments->operand_count; i++)
        if (read_pids(request, arguments->operands[i]) != STATUS_OK)
            return STATUS_INVALID;
    request->choice.pids = request->pids;
    return arguments->operand_count ? check_pids(&request->choice) : STATUS_OK;
}

static int look_here(const struct request *request, struct machine *machine, json_t *nodes)
{
    struct audit audit = {.machine = machine};
    int status = processes_choose(&audit, &request->choice);
    if (status == STATUS_OK) {
        threads_sample(&audit, request->seconds);
        steps_gather(&audit);
        for (size_t i = 0; i < audit.step_count; i++) {
            for (size_t task = 0; task < audit.steps[i]->task_count; task++) {
                pages_count(machine, audit.steps[i]->tasks[task]);
                devices_find(&audit, audit.steps[i]->tasks[task]);
            }
        }
        judge(&audit);
        json_t *node = describe_node(&audit, request->values[THREADS]);
        if (request->values[SVG] && audit.step_count &&
            json_object_set_new(node, "svg", draw_node(&audit)) != 0)
            status = STATUS_INVALID;
        json_array_append_new(nodes, node);
    }
    devices_free(&audit);
    steps_free(&audit);
    processes_clear(&audit);
    return status;
}

static int look_at_job(const struct request *request, json_t *nodes)
{
    const char *passed[5] = {"--sample", request->sample};
    size_t count = 2;
    if (request->values[THREADS])
        passed[count++] = "--threads";
    if (request->values[SVG])
        passed[count] = "--svg=-";
    return audit_job(&request->job, passed, nodes);
}

/* Writes the picture of the first node that has findings, or else tasks. Takes all from `nodes`. */
static int save_picture(json_t *nodes, const char *path)
{
    const json_t *best = NULL;
    size_t index;
    json_t *node;
    json_array_foreach (nodes, index, node)
        if (*text_at(node, "svg") && (!best || (!count_findings(best) && count_findings(node))))
            best = node;
    int status =
        best && write_file(path, text_at(best, "svg")) != STATUS_OK ? STATUS_INVALID : STATUS_OK;
    json_array_foreach (nodes, index, node)
        json_object_del(node, "svg");
    return status;
}

/* Looks once and prints what it saw. `running` says whether there were tasks. */
static int look(const struct request *request, struct machine *machine, bool *running)
{
    const char *const *values = request->values;
    json_t *nodes = json_array();
    int status = request->remote ? look_at_job(request, nodes) : look_here(request, machine, nodes);
    if (values[SVG] && strcmp(values[SVG], "-") != 0 &&
        save_picture(nodes, values[SVG]) != STATUS_OK)
        status = STATUS_INVALID;

    *running = false;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        *running |= json_array_size(json_object_get(node, "steps")) > 0;
        if (status == STATUS_OK && count_findings(node))
            status = STATUS_UNMET;
    }
    if (json_array_size(nodes) && values[JSON]) {
        print_value("", json_pack("{si sO}", "format", JSON_FORMAT, "nodes", nodes));
        putchar('\n');
    } else if (json_array_size(nodes)) {
        if (values[WATCH] && *running && isatty(STDOUT_FILENO))
            fputs("\033[H\033[2J", stdout);
        print_nodes(nodes);
    }
    json_decref(nodes);
    return status;
}

/* Returns the status of the last look that saw tasks, or of the first if none did. */
static int watch(const struct request *request, struct machine *machine)
{
    bool running;
    int status = look(request, machine, &running);
    /* One node may well lack a step's tasks, but not all of the job's. */
    if (status == STATUS_OK && !running && request->remote && request->job.id.has_step)
        return report(STATUS_INVALID,
                      "step %s is not running; 'squeue --steps --jobs %u' lists those that are",
                      request->job.text, request->job.id.job);
    while (request->values[WATCH] && running && fflush(stdout) == 0) {
        sleep(request->remote ? PAUSE_FOR_JOB : PAUSE_HERE);
        int latest = look(request, machine, &running);
        if (running)
            status = latest;
    }
    return status;
}

static int run(const struct arguments *arguments)
{
    struct request request = {0};
    struct machine machine = {0};
    int status = read_request(arguments, &request);
    if (status == STATUS_OK && !request.remote)
        status = machine_load(&machine);
    if (status == STATUS_OK)
        status = watch(&request, &machine);
    machine_clear(&machine);
    free(request.pids);
    return status;
}

const struct subcommand audit_subcommand = {
    .synopsis = "audit [OPTION...] [--job ID | PID...]",
    .summary = "Show how running tasks are bound, what is wrong, and the policy that cures it.\n"
               "With no job or PID, look at all of yours on this node. Exit 1 on a finding.",
    .options = options,
    .count = COUNT(options),
    .takes_operands = true,
    .run = run,
};
