/* The plugin's part in srun. */
#pragma once

/* Tells the nodes that the user gave no --cpu-bind, whatever SLURM_CPU_BIND_TYPE says there.
 * srun passes on names that begin with SLURM even under --export=NONE. */
#define NO_CPU_BIND_VARIABLE "SLURM_BIND_POLICY_NO_CPU_BIND"

/* Runs before srun has read its options, and so before it writes SLURM_CPU_BIND itself. */
void local_init(void);
