#include "job.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool job_read(spank_t spank, struct job *job)
{
    uint16_t cpus;
    uint32_t component_tasks;
    int argc;
    char **argv;
    if (spank_get_item(spank, S_JOB_ID, &job->id) ||
        spank_get_item(spank, S_JOB_STEPID, &job->step) ||
        spank_get_item(spank, S_JOB_UID, &job->user) ||
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &job->tasks) ||
        spank_get_item(spank, S_JOB_TOTAL_TASK_COUNT, &component_tasks) ||
        spank_get_item(spank, S_JOB_NNODES, &job->nodes) ||
        spank_get_item(spank, S_JOB_NODEID, &job->node) ||
        spank_get_item(spank, S_STEP_CPUS_PER_TASK, &job->cpus_per_task) ||
        spank_get_item(spank, S_JOB_ARGV, &argc, &argv) ||
        spank_get_item(spank, S_JOB_ALLOC_CORES, &job->job_cores) ||
        spank_get_item(spank, S_STEP_ALLOC_CORES, &job->allocation.cores) ||
        spank_get_item(spank, S_JOB_NCPUS, &cpus))
        return false;
    job->allocation.cpus = cpus;
    job->program = argc > 0 ? argv[0] : NULL;
    job->heterogeneous = job_number(spank, "SLURM_STEP_NUM_TASKS") > component_tasks;
    job->fullest =
        fullest_node(job->heterogeneous ? NULL : job_variable(spank, "SLURM_STEP_TASKS_PER_NODE"));
    return true;
}

unsigned job_task(spank_t spank, const struct job *job)
{
    int task;

    return spank_get_item(spank, S_TASK_ID, &task) || (unsigned)task >= job->tasks ? NONE
                                                                                   : (unsigned)task;
}

char **job_environment(spank_t spank)
{
    static char *empty[] = {NULL};
    char **environment = NULL;
    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment ? environment : empty;
}

const char *job_variable(spank_t spank, const char *name)
{
    size_t length = strlen(name);
    for (char **entry = job_environment(spank); *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    }
    return NULL;
}

unsigned job_number(spank_t spank, const char *name)
{
    unsigned number;
    return parse_count(job_variable(spank, name), &number) ? number : 0;
}

/* Slurm 22.05 lists all that the job was submitted to, with the one that it runs in first. */
char *job_partition(spank_t spank)
{
    const char *list = job_variable(spank, "SLURM_JOB_PARTITION");
    return list ? strndup(list, strcspn(list, ",")) : NULL;
}

bool job_change_variable(spank_t spank, const char *change)
{
    const char *equals = strchr(change, '=');
    const char *name = strndupa(change, strcspn(change, "="));

    return !(equals ? spank_setenv(spank, name, equals + 1, 1) : spank_unsetenv(spank, name));
}

void report(const char *format, ...)
{
    struct text line = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&line, format, arguments);
    va_end(arguments);
    slurm_spank_log("bind-policy: %s: %s", node_name(),
                    line.failed ? "out of memory" : text_string(&line));
    text_clear(&line);
}

const char *node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : "localhost";
}
