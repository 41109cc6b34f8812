#!/bin/bash
# The program binds itself.
#SBATCH --nodes=1 --ntasks=4 --cpus-per-task=2
srun --cpu-bind=none ./app
