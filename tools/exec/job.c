#include "job.h"

#include "arguments.h"
#include "launchers.h"
#include "report.h"

#include <stdlib.h>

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

int job_give_gpus(struct libbind_step *step)
{
    const char *gpus = getenv("SLURM_STEP_GPUS");
    if (!gpus)
        gpus = getenv("SLURM_JOB_GPUS");

    struct libbind_error *error = NULL;
    if (gpus && libbind_step_set_text(step, LIBBIND_STEP_GPUS, gpus, &error))
        return report_error(error);
    return STATUS_OK;
}
