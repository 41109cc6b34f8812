#include "binding.h"

#include "local.h"

#include <errno.h>
#include <numa.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>

/* Returns the type of the user's --cpu-bind, such as "cores" or "threads,mask_cpu:", or "". */
static const char *cpu_bind_type(spank_t spank)
{
    const char *type = job_variable(spank, "SLURM_CPU_BIND_TYPE");
    return type && !job_variable(spank, NO_CPU_BIND_VARIABLE) ? type : "";
}

/* Likewise for --mem-bind, where `verbose` alone has no type. */
static const char *mem_bind_type(spank_t spank)
{
    const char *type = job_variable(spank, "SLURM_MEM_BIND_TYPE");
    return type ? type : "";
}

bool binding_is_none(spank_t spank)
{
    return strstr(cpu_bind_type(spank), "none");
}

const char *binding_cpu_option(spank_t spank, bool job_asks)
{
    if (*cpu_bind_type(spank))
        return "--cpu-bind";
    if (job_variable(spank, "SLURM_NTASKS_PER_SOCKET"))
        return "--ntasks-per-socket";
    /* What comes before a colon deals tasks to nodes, and holds whatever we do. */
    const char *distribution = job_variable(spank, "SLURM_DISTRIBUTION");
    if (distribution && (strchr(distribution, ':') || strstr(distribution, "plane")))
        return "--distribution";
    /* NUMA nodes named task by task were chosen to suit the order in which Slurm places tasks. */
    const char *memory = mem_bind_type(spank);
    if (!job_asks && (strstr(memory, "_mem") || strstr(memory, "rank")))
        return "--mem-bind";
    return NULL;
}

bool binding_has_memory(spank_t spank)
{
    return *mem_bind_type(spank);
}

int binding_move_local_memory(spank_t spank)
{
    /* Without task/affinity, or on a kernel without NUMA, Slurm has bound nothing. */
    int mode;
    if (strcmp(mem_bind_type(spank), "local") != 0 || get_mempolicy(&mode, NULL, 0, NULL, 0) < 0 ||
        (mode != MPOL_BIND && mode != MPOL_PREFERRED))
        return 0;
    struct bitmask *nodes = numa_get_run_node_mask();
    int fault = set_mempolicy(mode, nodes->maskp, nodes->size + 1) < 0 ? errno : 0;
    numa_bitmask_free(nodes);
    return fault;
}

/* Reads the next task's CPUs. Slurm starts the list again where it is shorter than the tasks. */
static bool next_mask(const char *list, const char **item, bool masks,
                      const struct numbers *step_cpus, struct numbers *cpus)
{
    if (!**item)
        *item = list;
    if (!parse_cpu_bind_item(item, masks, cpus))
        return false;
    numbers_intersect(cpus, step_cpus);
    return numbers_count(cpus) > 0;
}

int binding_describe_masks(spank_t spank, const struct job *job, const struct numbers *step_cpus,
                           struct libbind_step *step, struct libbind_error **error)
{
    const char *type = cpu_bind_type(spank);
    const char *list = job_variable(spank, "SLURM_CPU_BIND_LIST");
    bool masks = strstr(type, "mask_cpu");
    /* The variables of one component stay set for those after it. */
    if (!list || !(masks || strstr(type, "map_cpu")) || job->heterogeneous)
        return 0;

    struct numbers cpus;
    const char *item = list;
    for (unsigned task = 0; task < job->tasks; task++) {
        if (!next_mask(list, &item, masks, step_cpus, &cpus))
            return 0;
    }
    int result = 0;
    item = list;
    for (unsigned task = 0; result == 0 && task < job->tasks; task++) {
        next_mask(list, &item, masks, step_cpus, &cpus);
        char *text = numbers_text(&cpus);
        result = text ? libbind_step_set_task_cpus(step, task, text, error) : -1;
        free(text);
    }
    return result;
}

void binding_forget(spank_t spank)
{
    spank_unsetenv(spank, "SLURM_CPU_BIND");
    spank_unsetenv(spank, "SLURM_CPU_BIND_LIST");
    spank_unsetenv(spank, "SLURM_CPU_BIND_TYPE");
    spank_unsetenv(spank, "SLURM_CPU_BIND_VERBOSE");
}
