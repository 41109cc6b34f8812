#include "job.h"

#include "arguments.h"
#include "launchers.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

/* Without task/cgroup, an unbound process can run anywhere on the node. Slurm's count may be of
 * cores or of hardware threads. */
int job_check_cpus(const struct libbind_node *node, hwloc_const_bitmap_t cpus)
{
    unsigned allocated;
    if (number_variable("SLURM_CPUS_ON_NODE", &allocated) &&
        allocated < libbind_node_count(node, LIBBIND_PART_CORE) &&
        (unsigned)hwloc_bitmap_weight(cpus) >= libbind_node_count(node, LIBBIND_PART_CPU))
        return report(STATUS_UNMET,
                      "Slurm gave this step only some of the node's CPUs, and no mask says which; "
                      "ask for the whole node with --exclusive, or give --cpus LIST");
    return STATUS_OK;
}

/* Whether a list is 0,1,2... up to `count` items. */
static bool counts_from_zero(const char *list, unsigned count)
{
    for (unsigned number = 0; number < count; number++) {
        char *end;
        if (strtoul(list, &end, 10) != number || end == list)
            return false;
        list = end + (*end == ',');
    }
    return !*list;
}

/* Inside a device cgroup Slurm numbers a runtime's devices from 0, and otherwise as the node does.
 */
static bool are_confined(const char *gpus)
{
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"};
    bool confined = false;
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *visible = getenv(names[i]);
        if (visible && strcmp(visible, gpus) == 0)
            return false;
        confined |= visible && counts_from_zero(visible, count_items(gpus));
    }
    return confined;
}

int job_give_gpus(struct libbind_step *step)
{
    const char *gpus = getenv("SLURM_STEP_GPUS");
    if (!gpus)
        gpus = getenv("SLURM_JOB_GPUS");

    struct libbind_error *error = NULL;
    if (gpus &&
        (libbind_step_set_text(step, LIBBIND_STEP_GPUS, gpus, &error) ||
         libbind_step_set_number(step, LIBBIND_STEP_GPUS_CONFINED, are_confined(gpus), &error)))
        return report_error(error);
    return STATUS_OK;
}
