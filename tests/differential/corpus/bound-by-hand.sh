#!/bin/bash
# The user chooses the CPUs and the memory.
#SBATCH --nodes=1 --exclusive
srun -n 4 -c 4 --cpu-bind=cores --mem-bind=local ./app
srun -n 2 --cpu-bind=map_cpu:9,1 ./app
