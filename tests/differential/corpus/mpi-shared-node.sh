#!/bin/bash
# A few ranks beside another user's job.
# neighbour: -n1 -c6
#SBATCH --ntasks=5
srun ./app
