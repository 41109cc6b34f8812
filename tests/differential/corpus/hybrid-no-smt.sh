#!/bin/bash
# One thread on each core, pinned by OpenMP.
#SBATCH --nodes=1 --ntasks-per-node=2 --cpus-per-task=4 --hint=nomultithread
export OMP_NUM_THREADS=4 OMP_PLACES=cores OMP_PROC_BIND=close
srun --cpus-per-task=4 --distribution=block:block --hint=nomultithread ./app
