# GPUs as Slurm allocates them. The node is a topology file and any devices do, as none is opened.

load steps

setup_file() {
    local devices=/dev/null,/dev/zero,/dev/full,/dev/random
    start_pretend_cluster -c GresTypes=gpu \
        -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:4" \
        -g "Name=gpu File=$devices Flags=nvidia_gpu_env"
}

teardown_file() {
    stop_cluster
}

setup() {
    configure default=verbose,threads=1,smt=1
}

# step GPUS ARGUMENT... runs `where` in a job that has every core and that many GPUs.
step() {
    launch salloc --quiet -n16 --gres="gpu:$1" srun "${@:2}" "$WHERE" CUDA_VISIBLE_DEVICES
}

@test "by default every task sees every GPU" {
    configure
    step 4 -n2
    assert_fields 4 0,1,2,3 0,1,2,3
    assert_silent
}

@test "gpu=split divides all of the node's GPUs" {
    step 4 -n4 --bind-policy=gpu=split
    assert_fields 4 0 1 2 3
    assert_planned 0 1 4 5
    step 4 -n2 --bind-policy=gpu=split
    assert_fields 4 0,1 2,3
    assert_planned 0 4
}

@test "gpu=split divides only the step's two" {
    hold -n1 --gres=gpu:2
    launch salloc --quiet -n14 --gres=gpu:2 srun -n2 --bind-policy=gpu=split \
        "$WHERE" CUDA_VISIBLE_DEVICES
    release_jobs
    assert_fields 4 2 3
    assert_said 2 ': [01] +[4-7] +1 CPU'
}

@test "a step without GPUs is given none, whatever its environment claims" {
    SLURM_STEP_GPUS=0,1 launch salloc --quiet -n16 srun -n2 --bind-policy=gpu=split \
        "$WHERE" CUDA_VISIBLE_DEVICES
    assert_fields 4 - -
    assert_planned 0 4
    step 4 -n2 --gres=none --bind-policy=gpu=split
    assert_fields 4 - -
    assert_planned 0 4
}

@test "--gpus-per-task is kept, and the CPUs are beside the GPUs" {
    launch salloc --quiet -n4 -c4 --gpus-per-task=1 srun -n4 -c1 --gpus-per-task=1 --overcommit \
        --bind-policy=gpu=split "$WHERE" CUDA_VISIBLE_DEVICES
    assert_fields 4 0 1 2 3
    assert_planned 0 1 4 5
}

@test "--gpu-bind is kept, and the CPUs follow it" {
    step 4 -n4 --gpu-bind=map_gpu:3,0,2,1 --bind-policy=gpu=split
    assert_fields 4 3 0 2 1
    assert_planned 5 0 4 1
}

@test "--gpu-bind=none overrides the site's gpu=split, and not the job's" {
    configure default=gpu=split
    step 4 -n2 --gpu-bind=none
    assert_success
    assert_count 2 ' (0,1,2,3|-)$'
    step 4 -n2 --gpu-bind=none --bind-policy=gpu=split
    assert_fields 4 0,1 2,3
}

@test "only the site's adapters are named" {
    configure adapters=mlx5_1,mlx5_3
    whole_node -n2 --bind-policy=nic=pin "$WHERE" UCX_NET_DEVICES
    assert_success
    assert_count 2 'mlx5_[13]'
    refute_contains mlx5_0
}
