#!/bin/bash
# A GPU and a quarter of the cores for each rank. Slurm deals the two in different orders.
#SBATCH --nodes=1 --ntasks=4 --cpus-per-task=4 --gpus-per-task=1
srun -c4 ./app
