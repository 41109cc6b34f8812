/* What a Slurm job was given on this node, which limits any launcher that runs inside it. Both
 * functions return an exit status. */
#pragma once

#include <hwloc.h>
#include <libbind.h>

/* Refuses `cpus` if other jobs' must be among them. */
int job_check_cpus(const struct libbind_node *node, hwloc_const_bitmap_t cpus);

/* Gives the step the job's GPUs, if Slurm names any. */
int job_give_gpus(struct libbind_step *step);
