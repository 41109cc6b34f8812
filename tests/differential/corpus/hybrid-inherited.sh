#!/bin/bash
# The same from an older guide, with a size that does not divide a socket.
#SBATCH --ntasks=3 --cpus-per-task=5
srun ./app
