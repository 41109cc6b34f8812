#!/bin/bash
# One task of one core, whose failure must reach the script.
#SBATCH --ntasks=1
srun ./app --exit=3
