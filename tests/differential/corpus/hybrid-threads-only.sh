#!/bin/bash
# Only OMP_NUM_THREADS says how large a rank is.
#SBATCH --nodes=1 --exclusive
export OMP_NUM_THREADS=5
srun -n 3 ./app
