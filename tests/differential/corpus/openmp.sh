#!/bin/bash
# One process with threads.
#SBATCH --ntasks=1 --cpus-per-task=6
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OMP_PLACES=cores
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" ./app
