#!/bin/bash
# The srun that MPICH's mpiexec runs to start its proxy. Slurm sets the variable from 23.11 on.
#SBATCH --nodes=1 --ntasks-per-node=4 --cpus-per-task=1
srun -N 1 -n 1 --input none ${HYDRA_LAUNCHER_EXTRA_ARGS:+"$HYDRA_LAUNCHER_EXTRA_ARGS"} ./app
