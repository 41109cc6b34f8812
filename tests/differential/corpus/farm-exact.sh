#!/bin/bash
# Independent runs side by side, each on its own cores.
#SBATCH --ntasks=3 --cpus-per-task=2
for _ in 1 2 3; do
    srun --exact -n1 -c2 --mem=10 ./app --meet=3 &
done
wait
