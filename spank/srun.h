/* The plugin's part in srun: it tells the nodes what only srun knows of the step. srun passes on
 * names that begin with SLURM even under --export=NONE. */
#pragma once

/* The user gave no --cpu-bind, whatever SLURM_CPU_BIND_TYPE says on the node. */
#define NO_CPU_BIND_VARIABLE "SLURM_BIND_POLICY_NO_CPU_BIND"

/* The srun_fact values that hold for any component, as a number. */
#define FACTS_VARIABLE "SLURM_BIND_POLICY_FACTS"

#define CPUS_PER_GPU_VARIABLE "SLURM_BIND_POLICY_CPUS_PER_GPU"

enum srun_fact {
    SRUN_HAS_SPOKEN = 1 << 0,
    SRUN_CPU_BIND = 1 << 1,
    SRUN_NO_SIZE = 1 << 2, /* there was no -c, which SPANK cannot tell from -c1 */
    SRUN_UNEQUAL_TASKS = 1 << 3,
    SRUN_LAUNCHER = 1 << 4,
};

/* Before srun has read its options, and so before it writes SLURM_CPU_BIND itself. */
void srun_init(void);

/* After it has read those of a component, and a site's cli_filter has changed them. */
void srun_describe_component(void);
