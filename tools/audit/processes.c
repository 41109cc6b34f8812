/* The node's process tree: which processes were asked for, and which of them begin a task. */
#include "audit.h"

#include "allocate.h"
#include "arguments.h"
#include "process.h"
#include "report.h"

#include <ctype.h>
#include <envz.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* srun can set PMI_RANK beside its own variable, so Slurm comes first. */
static const struct launcher_kind kinds[] = {
    {"SLURM_PROCID", "SLURM_JOB_ID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_ID"},
    {"OMPI_COMM_WORLD_RANK", NULL},
    {"PALS_RANKID", NULL},
    {"PMI_RANK", NULL},
    {"PMI_ID", NULL},
    {"RANK", "TORCHELASTIC_RUN_ID"},
};

const char *process_variable(struct process *process, const char *name)
{
    if (!process)
        return NULL;
    if (!process->environment) {
        char *read = process_file(process->pid, "environ", &process->environment_length);
        process->environment = need(realloc(read, process->environment_length + 1));
    }
    return envz_get(process->environment, process->environment_length, name);
}

long process_number(struct process *process, const char *name, long otherwise)
{
    const char *text = process_variable(process, name);
    if (!text)
        return otherwise;
    text += strspn(text, " ");
    return isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : otherwise;
}

static bool inherits(struct process *process, const char *name)
{
    const char *theirs = process_variable(process->parent, name);
    return theirs && strcmp(theirs, process_variable(process, name)) == 0;
}

static bool was_ranked_by(struct process *process, const struct launcher_kind *kind)
{
    if (!process_variable(process, kind->rank) ||
        (kind->launch && !process_variable(process, kind->launch)))
        return false;
    return !inherits(process, kind->rank) || (kind->launch && !inherits(process, kind->launch));
}

struct process *process_leader(struct process *process)
{
    if (process->leader)
        return process->leader;
    process->leader = process;
    for (size_t i = 0; i < COUNT(kinds) && !process->kind; i++)
        if (was_ranked_by(process, &kinds[i]))
            process->kind = &kinds[i];
    if (!process->kind && process->parent && process_leader(process->parent)->kind)
        process->leader = process->parent->leader;
    return process->leader;
}

bool process_is_slurm_task(const struct process *leader)
{
    return leader->kind == &kinds[0];
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static struct process *find_process(const struct audit *audit, pid_t pid)
{
    struct process wanted = {.pid = pid};
    return bsearch(&wanted, audit->processes, audit->process_count, sizeof wanted, by_pid);
}

/* The kernel's own threads have no memory of their own, and nor has a process that has ended. */
static void add_process(struct audit *audit, pid_t pid)
{
    size_t length;
    char *status = process_file(pid, "status", &length);
    if (*status_field(status, "VmSize")) {
        const char *name = status + strlen("Name:\t");
        *APPEND(audit->processes, audit->process_count) = (struct process){
            .pid = pid,
            .parent_pid = (pid_t)strtol(status_field(status, "PPid"), NULL, 10),
            .user = (uid_t)strtoul(status_field(status, "Uid"), NULL, 10),
            .name = need(strndup(name, strcspn(name, "\n"))),
        };
    }
    free(status);
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
    while (process && process != ancestor)
        process = process->parent;
    return process != NULL;
}

static void list_processes(struct audit *audit)
{
    size_t count;
    pid_t *pids = list_numbers("/proc", &count);
    for (size_t i = 0; i < count; i++)
        if (pids[i] != getpid())
            add_process(audit, pids[i]);
    free(pids);
    if (audit->process_count)
        qsort(audit->processes, audit->process_count, sizeof *audit->processes, by_pid);

    /* A PID that was used again while we read could close a ring. */
    for (size_t i = 0; i < audit->process_count; i++) {
        struct process *parent = find_process(audit, audit->processes[i].parent_pid);
        if (!descends_from(parent, &audit->processes[i]))
            audit->processes[i].parent = parent;
    }
}

static bool is_ours(const struct process *process)
{
    return geteuid() == 0 || process->user == geteuid();
}

/* One machine can run a slurmd for each of several nodes. A launcher may copy its own node's name
 * to ranks elsewhere, so the name that counts is that of the outermost process. */
static bool is_on_our_node(struct process *process)
{
    const char *ours = getenv("SLURMD_NODENAME");
    const char *theirs = NULL;
    for (const char *name; (name = process_variable(process, "SLURMD_NODENAME"));) {
        theirs = name;
        process = process->parent;
    }
    return !ours || !theirs || strcmp(ours, theirs) == 0;
}

static bool is_chosen(struct process *process, const struct choice *choice)
{
    if (!is_ours(process))
        return false;
    if (choice->job) {
        struct process *leader = process_leader(process);
        return job_id_covers(choice->job, (uint32_t)process_number(leader, "SLURM_JOB_ID", -1),
                             (uint32_t)process_number(leader, "SLURM_STEP_ID", STEP_BATCH)) &&
               is_on_our_node(leader);
    }
    while (choice->pid_count && process && !process->named)
        process = process->parent;
    return process != NULL;
}

/* top -H and audit --threads print the IDs of threads, which stand for their process. */
static struct process *find_named(const struct audit *audit, pid_t id)
{
    size_t length;
    char *status = process_file(id, "status", &length);
    pid_t pid = (pid_t)strtol(status_field(status, "Tgid"), NULL, 10);
    free(status);
    return find_process(audit, pid);
}

int processes_choose(struct audit *audit, const struct choice *choice)
{
    list_processes(audit);
    for (size_t i = 0; i < choice->pid_count; i++) {
        struct process *process = find_named(audit, choice->pids[i]);
        /* Under hidepid=, /proc does not list other users' processes. */
        if (process ? !is_ours(process) : kill(choice->pids[i], 0) != 0 && errno == EPERM)
            return report(STATUS_INVALID,
                          "process %d is another user's; audit it as that user or as root",
                          choice->pids[i]);
        if (process)
            process->named = true;
    }
    for (size_t i = 0; i < audit->process_count; i++)
        audit->processes[i].chosen = is_chosen(&audit->processes[i], choice);

    /* The shell that waits for the audit is none of the job's work. */
    struct process *caller = find_process(audit, getppid());
    if (caller && !caller->named)
        caller->chosen = false;
    return STATUS_OK;
}

void processes_clear(struct audit *audit)
{
    for (size_t i = 0; i < audit->process_count; i++) {
        struct process *process = &audit->processes[i];
        for (size_t thread = 0; thread < process->thread_count; thread++)
            hwloc_bitmap_free(process->threads[thread].cpus);
        free(process->threads);
        free(process->environment);
        free(process->name);
    }
    free(audit->processes);
}
