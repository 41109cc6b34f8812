#!/bin/bash
# A shell on a node. script(1) stands for the user's terminal.
# submit: salloc
#SBATCH --nodes=1 --exclusive
script --quiet --return --command 'srun -n4 --pty ./app --meet=4' /dev/null
