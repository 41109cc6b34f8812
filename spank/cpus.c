/* The step's CPUs and Slurm's masks. This runs in a task, as only a task is surely in the step's
 * cpuset: under cgroup v2, slurmstepd stays in the job's. */
#include "controller.h"
#include "stepd.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

bool cpus_read_mask(pid_t pid, struct set *mask)
{
    return sched_getaffinity(pid, sizeof *mask, (cpu_set_t *)mask->words) == 0;
}

static bool write_mask(const struct set *mask)
{
    return sched_setaffinity(0, sizeof *mask, (const cpu_set_t *)mask->words) == 0;
}

static char *read_cpu_list(const char *path)
{
    FILE *file = fopen(path, "re");
    char *list = NULL;

    if (file && fscanf(file, "%ms", &list) != 1)
        list = NULL;
    if (file)
        fclose(file);
    return list;
}

bool cpus_are_offline(void)
{
    char *present = read_cpu_list("/sys/devices/system/cpu/present");
    char *online = read_cpu_list("/sys/devices/system/cpu/online");
    bool differ = present && online && strcmp(present, online) != 0;

    free(present);
    free(online);
    return differ;
}

/* The kernel cuts a request for every CPU down to the cpuset, wherever Slurm keeps its cgroups. */
static bool keep_to_cpuset(struct set *cpus)
{
    struct set own;
    struct set cpuset;

    if (!cpus_read_mask(0, &own))
        return false;
    if (set_equal(&own, cpus))
        return true;
    memset(&cpuset, 0xff, sizeof cpuset);

    bool read = write_mask(&cpuset) && cpus_read_mask(0, &cpuset);
    set_intersect(cpus, &cpuset);
    return (set_equal(&own, &cpuset) || write_mask(&own)) && read;
}

/* Returns NULL unless the masks are task/affinity's, which slurmd sends as a list. */
static const struct set *join_masks(spank_t spank, const struct stepd *stepd, struct set *masks)
{
    if (stepd->simulated || !conf_has_affinity() || !cpu_bind_has(spank, "_cpu"))
        return NULL;
    *masks = (struct set){0};
    for (unsigned task = 0; task < stepd->job.tasks; task++) {
        for (size_t i = 0; i < COUNT_OF(masks->words); i++)
            masks->words[i] |= exchange_row(stepd->exchange, task)->mask.words[i];
    }
    return masks;
}

/* Slurm's masks may cover only part of the step, as under --hint=nomultithread, and a job's policy
 * may need the rest. A kept declaration could be stale, and then give it another job's CPUs. */
static struct evidence gather_evidence(const struct stepd *stepd, const struct set *masks)
{
    const struct allocation *allocation = &stepd->job.allocation;
    struct evidence evidence = {.masks = masks, .some_offline = stepd->some_offline};

    if (!masks)
        evidence.declaration = stepd->declaration;
    else if (launch_needs(stepd, LIBBIND_NEED_SUCCESS) && set_count(masks) < allocation->cpus &&
             allocation_needs_declaration(allocation, stepd->some_offline, stepd->node))
        controller_ask_declaration(&evidence.declaration);
    return evidence;
}

static int describe_masks(struct stepd *stepd, struct libbind_error **error)
{
    int result = 0;

    for (unsigned task = 0; result == 0 && task < stepd->job.tasks; task++) {
        const struct set *mask = &exchange_row(stepd->exchange, task)->mask;
        char *list = stepd->binding.names_cpus ? set_as_list(mask, error) : NULL;

        if (!stepd->binding.names_cpus)
            result = libbind_step_set_task_mask(stepd->step, task, mask, sizeof *mask, error);
        else
            result = list ? libbind_step_set_task_cpus(stepd->step, task, list, error) : -1;
        free(list);
    }
    return result;
}

static int describe_cause(spank_t spank, struct stepd *stepd, struct libbind_error **error)
{
    const char *cause = stepd->binding.cause;
    char text[sizeof "Slurm's because of the site's TaskPluginParam"];

    /* Such as a CpuBind= that was set with scontrol. */
    if (!cause && !(policy_flags(stepd) & LIBBIND_POLICY_ASKS) && cpu_bind_has(spank, "none"))
        cause = "its binding type, none";
    if (!cause)
        return 0;
    snprintf(text, sizeof text, "Slurm's because of %s", cause);
    if (libbind_step_set_text(stepd->step, LIBBIND_STEP_KEPT_BY, text, error) < 0)
        return -1;
    return libbind_step_set_number(stepd->step, LIBBIND_STEP_KEEP_CPUS, 1, error);
}

int cpus_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error)
{
    const struct allocation *allocation = &stepd->job.allocation;
    struct libbind_step *step = stepd->step;
    struct set masks;
    struct set cpus;
    struct evidence evidence = gather_evidence(stepd, join_masks(spank, stepd, &masks));

    if (!node_cpus(stepd->node, &cpus))
        return -1;

    bool known = (stepd->simulated || keep_to_cpuset(&cpus)) &&
                 allocation_cpus(allocation, &evidence, stepd->node, &cpus);
    char *list = set_as_list(&cpus, error);
    int result = list ? libbind_step_set_text(step, LIBBIND_STEP_CPUS, list, error) : -1;
    free(list);
    if (result == 0 && !known)
        result = libbind_step_set_text(step, LIBBIND_STEP_DOUBT,
                                       "the tasks keep Slurm's masks: its list of cores does not "
                                       "tell the step's CPUs on this node; see bind_policy(8)",
                                       error);
    /* Where the site has Slurm count a whole core as one CPU, -c counts cores. */
    if (result == 0 && known && stepd->binding.size && set_count(&cpus) > allocation->cpus)
        result = libbind_step_set_number(step, LIBBIND_STEP_THREADS_PER_CORE, 1, error);
    if (result < 0 || describe_cause(spank, stepd, error) < 0)
        return -1;
    return stepd->simulated ? 0 : describe_masks(stepd, error);
}
