#!/bin/bash
# The job's size is given for each GPU.
#SBATCH --ntasks=4 --gpus-per-task=1 --cpus-per-gpu=4
srun ./app
