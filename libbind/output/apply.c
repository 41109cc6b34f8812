/* Binds a task. What runs between fork() and exec() uses only system calls and the stack. */
#include "base/error.h"
#include "output/findings.h"
#include "output/output.h"
#include "runtimes/runtimes.h"

#include <dirent.h>
#include <errno.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct libbind_binding {
    struct set cpus;
    struct set nodes;
    enum mem memory;
    bool moves;   /* the task is to have `cpus`, and not the mask that it has */
    bool chooses; /* and no launcher made that mask */
    unsigned variable_count;
    char variables[]; /* each ends with a NUL */
};

/* Linux 5.15's MPOL_PREFERRED_MANY, which older headers lack. */
enum {
    PREFER_MANY = 5
};

/* Not through libnuma: to find its symbol would cost every new task eight page faults. */
static int set_nodes(int mode, const struct set *nodes)
{
    /* The kernel reads one bit fewer than it is told. */
    return syscall(SYS_set_mempolicy, mode, nodes->words, MAX_MEMORY_NODES + 1UL) < 0 ? errno : 0;
}

static int set_memory(enum mem policy, const struct set *nodes)
{
    int status;

    switch (policy) {
    case MEM_OFF:
        return 0;
    case MEM_LOCAL:
        /* A kernel without NUMA, or a container that forbids the call, has first touch anyway. */
        status = set_nodes(MPOL_DEFAULT, &(struct set){0});
        return status == ENOSYS || status == EPERM ? 0 : status;
    case MEM_BIND:
        return set_nodes(MPOL_BIND, nodes);
    case MEM_INTERLEAVE:
        return set_nodes(MPOL_INTERLEAVE, nodes);
    default:
        /* Older kernels can prefer one node only, and take the first. */
        status = set_count(nodes) > 1 ? set_nodes(PREFER_MANY, nodes) : EINVAL;
        return status == EINVAL ? set_nodes(MPOL_PREFERRED, nodes) : status;
    }
}

static int get_cpus(pid_t thread, struct set *cpus)
{
    *cpus = (struct set){0};
    return sched_getaffinity(thread, sizeof *cpus, (cpu_set_t *)cpus->words) < 0 ? errno : 0;
}

static int set_cpus(pid_t thread, const struct set *cpus)
{
    return sched_setaffinity(thread, sizeof *cpus, (const cpu_set_t *)cpus->words) < 0 ? errno : 0;
}

void plan_free_reserved_cpus(const struct libbind_plan *plan, struct set *mask)
{
    const struct placement *placement = &plan->placement;

    set_remove(mask, &placement->reserved);
    if (set_next(mask, 0) == NONE)
        placement_cpu_set(placement, (struct span){0, placement->usable_cpus}, mask);
}

/* `found` is the mask that the task has now. */
static void make_binding(const struct libbind_plan *plan, unsigned task, const struct set *found,
                         struct libbind_binding *binding)
{
    const struct placement *placement = &plan->placement;

    *binding = (struct libbind_binding){.memory = memory_policy(plan->memory)};
    if (placement->keeps_cpus && !placement->traded) {
        binding->cpus = *found;
        plan_free_reserved_cpus(plan, &binding->cpus);
        memory_nodes(plan->memory, (struct span){0, placement->usable_cpus}, &binding->cpus,
                     &binding->nodes);
    } else {
        plan_task_set(plan, task, LIBBIND_TASK_CPUS, &binding->cpus);
        plan_task_set(plan, task, LIBBIND_TASK_MEMORY_NODES, &binding->nodes);
    }
    bool differs = !set_equal(&binding->cpus, found);
    binding->moves = differs || !placement->keeps_cpus;
    binding->chooses = !placement->keeps_cpus || (differs && !placement->traded);
}

int libbind_binding_apply(const struct libbind_binding *binding)
{
    struct set found;
    int status = binding ? get_cpus(0, &found) : EINVAL;
    bool moves = !status && binding->moves && !set_equal(&binding->cpus, &found);

    if (status || (moves && (status = set_cpus(0, &binding->cpus))))
        return status;
    status = set_memory(binding->memory, &binding->nodes);
    if (status && moves)
        set_cpus(0, &found);
    return status;
}

int libbind_plan_apply(const struct libbind_plan *plan, unsigned task)
{
    struct set found;
    struct libbind_binding binding;
    int status = task < libbind_plan_tasks(plan) ? get_cpus(0, &found) : EINVAL;

    if (status)
        return status;
    make_binding(plan, task, &found, &binding);
    return libbind_binding_apply(&binding);
}

/* A thread may start another before it is moved itself, so this goes on until none is left. */
static int move_threads(DIR *threads, const struct set *cpus)
{
    enum {
        MOST_PASSES = 8
    };
    bool moved = true;

    for (unsigned pass = 0; moved && pass < MOST_PASSES; pass++) {
        moved = false;
        rewinddir(threads);
        for (const struct dirent *entry; (entry = readdir(threads));) {
            pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
            struct set found;
            if (!thread || get_cpus(thread, &found) || set_equal(&found, cpus))
                continue;
            int status = set_cpus(thread, cpus);
            if (status && status != ESRCH)
                return status;
            moved = true;
        }
    }
    return 0;
}

int libbind_plan_apply_to(const struct libbind_plan *plan, unsigned task, pid_t pid,
                          struct libbind_error **error)
{
    char path[sizeof "/proc/-2147483648/task"] = "/proc/self/task";
    struct libbind_binding binding;
    struct set found;

    if (plan_check_task(plan, task, error) < 0)
        return -1;
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = get_cpus(pid, &found) ? NULL : opendir(path);
    if (!threads)
        return fail_system(error, "cannot bind process %d", pid ? pid : getpid());
    make_binding(plan, task, &found, &binding);
    int status = !pid || pid == getpid() ? libbind_binding_apply(&binding) : 0;
    if (!status && binding.moves)
        status = move_threads(threads, &binding.cpus);
    closedir(threads);
    errno = status;
    return status ? fail_system(error, "cannot bind process %d", pid ? pid : getpid()) : 0;
}

static struct libbind_binding *new_binding(const struct libbind_plan *plan, unsigned task,
                                           char **variables, size_t *size)
{
    struct set launched;

    *size = sizeof(struct libbind_binding);
    for (char **variable = variables; *variable; variable++)
        *size += strlen(*variable) + 1;

    struct libbind_binding *binding = calloc(1, *size);
    if (!binding)
        return NULL;
    outcome_mask(&(struct outcome){plan->node, plan->step, NULL, false}, task, &launched);
    make_binding(plan, task, &launched, binding);
    for (char *end = binding->variables; variables[binding->variable_count];)
        end = stpcpy(end, variables[binding->variable_count++]) + 1;
    return binding;
}

int libbind_plan_bindings(const struct libbind_plan *plan,
                          int (*take)(void *context, unsigned task,
                                      const struct libbind_binding *binding, size_t size),
                          void *context, struct libbind_error **error)
{
    if (plan_check_task(plan, 0, error) < 0)
        return -1;
    if (!take)
        return fail(error, LIBBIND_ERROR_INVALID, "a function is needed, and NULL was given");

    struct variables from_files = {.step = plan->step};
    int result = 0;
    for (unsigned task = 0; result == 0 && task < plan->placement.task_count; task++) {
        size_t size;
        char **variables = runtimes_variables(plan, task, false, &from_files, NULL);
        struct libbind_binding *binding =
            variables ? new_binding(plan, task, variables, &size) : NULL;

        if (!binding)
            result = fail_memory(error);
        else if (take(context, task, binding, size) < 0)
            result = fail_system(error, "cannot hand task %u its binding", task);
        free(binding);
        free(variables);
    }
    variables_clear(&from_files);
    return result;
}

int libbind_binding_chooses_cpus(const struct libbind_binding *binding)
{
    return binding && binding->chooses;
}

const char *libbind_binding_variable(const struct libbind_binding *binding, unsigned index)
{
    if (!binding || index >= binding->variable_count)
        return NULL;

    const char *variable = binding->variables;
    while (index--)
        variable += strlen(variable) + 1;
    return variable;
}
