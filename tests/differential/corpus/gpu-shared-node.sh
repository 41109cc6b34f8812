#!/bin/bash
# Two GPUs of a node whose first is another user's.
# neighbour: -n1 -c4 --gres=gpu:1
#SBATCH --ntasks=2 --cpus-per-task=4 --gpus-per-task=1
srun -c4 ./app
