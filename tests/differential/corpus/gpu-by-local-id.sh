#!/bin/bash
# A wrapper picks the GPU, counting on Slurm to deal ranks round the sockets.
#SBATCH --nodes=1 --ntasks=4 --cpus-per-task=4 --gpus-per-node=4
# shellcheck disable=SC2016 # for the task's shell
srun -c4 bash -c 'CUDA_VISIBLE_DEVICES=$((SLURM_LOCALID % 2 * 2 + SLURM_LOCALID / 2)) ./app'
