/* Binds the calling thread. This runs between fork() and exec(): only system calls and the stack.
 */
#include "plan/plan.h"

#include <errno.h>
#include <numaif.h>
#include <sched.h>
#include <string.h>

/* Linux 5.15's MPOL_PREFERRED_MANY, which older headers lack. */
enum {
    PREFER_MANY = 5
};

static int set_cpus(const struct set *cpus)
{
    return sched_setaffinity(0, sizeof *cpus, (const cpu_set_t *)cpus->words) < 0 ? errno : 0;
}

static int set_nodes(int mode, const struct set *nodes)
{
    /* The kernel reads one bit fewer than it is told. */
    return set_mempolicy(mode, nodes->words, MAX_MEMORY_NODES + 1) < 0 ? errno : 0;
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

/* A mask that is not ours loses only the site's reserved CPUs, and gives way to the step's others
 * if it has nothing else. */
static void keep_mask(const struct libbind_plan *plan, const struct set *found, struct set *cpus)
{
    for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
        cpus->words[i] = found->words[i] & ~plan->placement.reserved.words[i];
    if (set_next(cpus, 0) == NONE)
        placement_cpu_set(&plan->placement, (struct span){0, plan->placement.usable_cpus}, cpus);
}

int libbind_plan_apply(const struct libbind_plan *plan, unsigned task)
{
    struct set found = {0};
    struct set cpus = {0};
    struct set nodes = {0};

    if (task >= plan->placement.task_count)
        return EINVAL;
    if (sched_getaffinity(0, sizeof found, (cpu_set_t *)found.words) < 0)
        return errno;
    if (plan->placement.keeps_cpus) {
        keep_mask(plan, &found, &cpus);
        memory_nodes(plan->memory, (struct span){0, plan->placement.usable_cpus}, &cpus, &nodes);
    } else {
        placement_cpu_set(&plan->placement, plan->placement.tasks[task].cpus, &cpus);
        memory_nodes(plan->memory, plan->placement.tasks[task].cpus, NULL, &nodes);
    }

    bool moves = memcmp(&cpus, &found, sizeof cpus) != 0;
    int status = moves ? set_cpus(&cpus) : 0;
    if (status)
        return status;
    status = set_memory(memory_policy(plan->memory), &nodes);
    if (status && moves)
        set_cpus(&found);
    return status;
}
