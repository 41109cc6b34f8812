#!/bin/bash
# One launcher on the node, which starts a worker for each GPU.
#SBATCH --nodes=1 --ntasks-per-node=1 --cpus-per-task=16 --gres=gpu:4
srun -c16 bash -c './app --nproc_per_node=4'
