#!/bin/bash
# A threaded model and two small servers in one MPI world.
#SBATCH --nodes=1 --exclusive
printf '%s\n' '0 ./app model' '1-2 ./app server' > programs
srun -n3 --multi-prog ./programs
