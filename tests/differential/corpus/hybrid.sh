#!/bin/bash
# MPI with OpenMP, as guides have it since srun stopped inheriting -c.
#SBATCH --nodes=1 --ntasks-per-node=4 --cpus-per-task=4
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun ./app
