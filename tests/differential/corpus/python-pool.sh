#!/bin/bash
# A pool of worker processes, started from a shell.
#SBATCH --nodes=1 --ntasks=1 --cpus-per-task=8
srun -c8 bash -c './app'
