#!/bin/bash
# Slurm picks each rank's nearest GPUs.
#SBATCH --nodes=1 --ntasks=4 --cpus-per-task=4 --gres=gpu:4
srun -c4 --gpu-bind=closest ./app
