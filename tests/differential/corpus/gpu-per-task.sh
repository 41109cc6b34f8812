#!/bin/bash
# A GPU for each rank, on a whole node.
#SBATCH --nodes=1 --exclusive --ntasks=4 --gpus-per-task=1
srun ./app
