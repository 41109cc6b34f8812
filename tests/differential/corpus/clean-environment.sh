#!/bin/bash
# A job that starts from an empty environment.
#SBATCH --ntasks=2 --cpus-per-task=4
srun --export=NONE -c4 ./app
