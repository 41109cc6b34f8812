#!/bin/bash
# Independent runs that share all of the job's cores.
#SBATCH --ntasks=8 --cpus-per-task=1
for _ in 1 2; do
    srun --overlap -n1 ./app --meet=2 &
done
wait
