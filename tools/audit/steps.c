/* Sorts the sampled processes into tasks and steps, and finds the CPUs that each step has. */
#include "audit.h"

#include "allocate.h"
#include "arguments.h"
#include "process.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_RANK = 1 << 24
};

unsigned task_number(const struct task *task)
{
    return (unsigned)(task->rank == NO_RANK ? task->main->pid : task->rank);
}

static void add_member(struct task *task, struct process *process)
{
    *APPEND(task->members, task->member_count) = process;
    if (!task->main || process->busy > task->main->busy)
        task->main = process;
    task->threads += process->live;
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct thread *thread = &process->threads[i];
        if (!thread->cpus)
            continue;
        hwloc_bitmap_or(task->cpus, task->cpus, thread->cpus);
        if (thread->busy || !task->busy)
            hwloc_bitmap_or(task->work_cpus, task->work_cpus, thread->cpus);
        if (thread->busy)
            hwloc_bitmap_set(task->ran_on, thread->last_cpu);
    }
}

static void add_to_task(struct process *process)
{
    struct process *leader = process_leader(process);
    if (!leader->task) {
        long rank = leader->kind ? process_number(leader, leader->kind->rank, NO_RANK) : NO_RANK;
        leader->task = allocate(1, sizeof *leader->task);
        *leader->task = (struct task){
            .leader = leader,
            .rank = rank < MAX_RANK ? rank : NO_RANK,
            .cpus = new_set(),
            .work_cpus = new_set(),
            .ran_on = new_set(),
        };
    }
    leader->task->busy += process->busy;
    if (process->parent)
        process->parent->has_chosen_child = true;
    if (leader->kind || process->busy)
        for (struct process *above = leader->parent; above; above = above->parent)
            process_leader(above)->starts_tasks = true;
}

/* An idle launcher or job script is no task, and nor is any idle process with no rank or name. */
static bool is_worth_showing(const struct task *task)
{
    const struct process *leader = task->leader;
    return task->main && (task->busy || (!leader->starts_tasks && (leader->kind || leader->named)));
}

static bool are_one_step(const struct process *leader, const struct process *other)
{
    if (leader->kind != other->kind)
        return false;
    return leader->kind ? leader->parent_pid == other->parent_pid : leader->user == other->user;
}

static char *name_step(struct process *leader)
{
    if (process_is_slurm_task(leader))
        return step_name((uint32_t)process_number(leader, "SLURM_JOB_ID", 0),
                         (uint32_t)process_number(leader, "SLURM_STEP_ID", STEP_BATCH));
    return need(strdup(!leader->kind    ? "(no launcher)"
                       : leader->parent ? leader->parent->name
                                        : "(unknown)"));
}

static void add_to_step(struct audit *audit, struct task *task)
{
    for (size_t i = 0; i < audit->step_count && !task->step; i++)
        if (are_one_step(task->leader, audit->steps[i]->tasks[0]->leader))
            task->step = audit->steps[i];
    if (!task->step) {
        const char *job = process_variable(task->leader, "SLURM_JOB_ID");
        task->step = *APPEND(audit->steps, audit->step_count) = allocate(1, sizeof *task->step);
        *task->step = (struct step){.name = name_step(task->leader), .job = job ? job : ""};
    }
    *APPEND(task->step->tasks, task->step->task_count) = task;
    task->step->busy += task->busy;
}

/* Narrows `cpus` to those of the process's cgroup, of version 2 or 1. */
static void narrow_to_cgroup(hwloc_bitmap_t cpus, pid_t pid)
{
    static const char *const places[][2] = {{"", "cpuset.cpus.effective"},
                                            {"/cpuset", "cpuset.effective_cpus"}};
    size_t length;
    char *cgroup = process_file(pid, "cpuset", &length);
    hwloc_bitmap_t allowed = new_set();
    for (size_t i = 0; cgroup && i < COUNT(places); i++) {
        char *directory =
            format_text("/sys/fs/cgroup%s%.*s", places[i][0], (int)strcspn(cgroup, "\n"), cgroup);
        char *list = read_line(directory, places[i][1]);
        free(directory);
        if (list && hwloc_bitmap_list_sscanf(allowed, list) == 0 &&
            hwloc_bitmap_intersects(cpus, allowed))
            hwloc_bitmap_and(cpus, cpus, allowed);
        free(list);
    }
    hwloc_bitmap_free(allowed);
    free(cgroup);
}

/* Without a cgroup nothing says which CPUs Slurm gave a job, only how many: of cores or of CPUs. */
static bool fits_allocation(const struct machine *machine, const struct step *step)
{
    long allocated = process_number(step->tasks[0]->leader, "SLURM_CPUS_ON_NODE", -1);
    bool whole =
        hwloc_bitmap_isequal(step->cpus, hwloc_topology_get_topology_cpuset(machine->topology));
    return allocated < 0 || hwloc_bitmap_weight(step->cpus) <= allocated ||
           (!whole && machine_count_cores(machine, step->cpus) <= allocated);
}

static bool has_unseen_task(const struct audit *audit, const struct process *leader)
{
    for (size_t i = 0; i < audit->process_count; i++) {
        struct process *other = &audit->processes[i];
        if (other->parent_pid == leader->parent_pid &&
            are_one_step(process_leader(other), leader) && other->leader == other &&
            !(other->task && other->task->step))
            return true;
    }
    return false;
}

/* slurmstepd may run anywhere. Any other launcher runs on the CPUs that it has to give. */
static void find_cpus(const struct audit *audit, struct step *step)
{
    const struct process *leader = step->tasks[0]->leader;
    step->cpus =
        need(hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(audit->machine->topology)));
    narrow_to_cgroup(step->cpus, step->tasks[0]->main->pid);
    hwloc_bitmap_t given = leader->kind && leader->parent && !process_is_slurm_task(leader)
                               ? process_cpus(leader->parent_pid)
                               : NULL;
    if (given)
        hwloc_bitmap_and(step->cpus, step->cpus, given);
    hwloc_bitmap_free(given);

    bool known = fits_allocation(audit->machine, step);
    if (!known)
        hwloc_bitmap_zero(step->cpus);
    for (size_t i = 0; i < step->task_count; i++)
        hwloc_bitmap_or(step->cpus, step->cpus, step->tasks[i]->cpus);
    step->holds_cpus = known && leader->kind && !has_unseen_task(audit, leader);
}

static int by_number(const void *a, const void *b)
{
    return (int)task_number(*(struct task *const *)a) - (int)task_number(*(struct task *const *)b);
}

static int by_name(const void *a, const void *b)
{
    const struct step *left = *(struct step *const *)a;
    const struct step *right = *(struct step *const *)b;
    int order = strverscmp(left->name, right->name);
    return order ? order : left->tasks[0]->leader->pid - right->tasks[0]->leader->pid;
}

void steps_gather(struct audit *audit)
{
    struct process *end = audit->processes + audit->process_count;
    for (struct process *process = audit->processes; process != end; process++)
        if (process->live)
            add_to_task(process);
    for (struct process *process = audit->processes; process != end; process++) {
        struct task *task = process->live ? process->leader->task : NULL;
        if (task && (task->busy ? process->busy > 0 : process->named || !process->has_chosen_child))
            add_member(task, process);
    }
    for (struct process *process = audit->processes; process != end; process++)
        if (process->task && is_worth_showing(process->task))
            add_to_step(audit, process->task);

    for (size_t i = 0; i < audit->step_count; i++) {
        struct step *step = audit->steps[i];
        qsort(step->tasks, step->task_count, sizeof(struct task *), by_number);
        find_cpus(audit, step);
    }
    if (audit->step_count)
        qsort(audit->steps, audit->step_count, sizeof(struct step *), by_name);
}

static void free_task(struct task *task)
{
    hwloc_bitmap_free(task->cpus);
    hwloc_bitmap_free(task->work_cpus);
    hwloc_bitmap_free(task->ran_on);
    free(task->members);
    free(task->kibibytes);
    free(task->devices);
    free(task);
}

void steps_free(struct audit *audit)
{
    for (size_t i = 0; i < audit->process_count; i++)
        if (audit->processes[i].task)
            free_task(audit->processes[i].task);
    for (size_t i = 0; i < audit->step_count; i++) {
        struct step *step = audit->steps[i];
        for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
            free(step->details[finding]);
        hwloc_bitmap_free(step->cpus);
        free(step->tasks);
        free(step->name);
        free(step);
    }
    free(audit->steps);
}
