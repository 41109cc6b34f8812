#!/bin/bash
# A rank on each core.
#SBATCH --nodes=1 --ntasks-per-node=8 --exclusive
srun ./app
