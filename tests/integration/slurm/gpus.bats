# GPUs as Slurm allocates them. The node is a topology file.

load steps

setup_file() {
    start_gpu_cluster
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

# mishap ARGUMENT...: see tests/programs/mishaps.c.
mishap() {
    printf 'required %s\n' "$PROGRAMS/mishaps.so $*" "$PLUGIN default=verbose,threads=1,smt=1" \
        > "$CLUSTER_DIR/plugstack.conf"
}

@test "gpu=split holds, and the others run, however late one task is" {
    local late gate
    for late in 0 2; do
        gate=$BATS_TEST_TMPDIR/gate-$late
        mishap "$late" await "$gate"
        step 4 -n4 --bind-policy=gpu=split sh -c "touch $gate; exec \"\$@\"" -
        assert_fields 4 0 1 2 3
    done
}

# The tasks of a job that gives a policy would wait for longer than the limit.
@test "nobody waits for a task that has died" {
    local dead
    for dead in 0 2; do
        mishap "$dead" die
        TIME_LIMIT=100 step 4 -n4 --gpu-bind=map_gpu:3,0,2,1 --bind-policy=auto
        assert_failure
        assert_count 3 '^[0-3] n1 .* [0-3]$'
    done
}

@test "each task is told of the adapter beside the GPU that Slurm gave it, as the table says" {
    step 4 -n4 --gpu-bind=map_gpu:3,2,1,0 --bind-policy=nic=pin "$WHERE" UCX_NET_DEVICES
    assert_fields 4 mlx5_1:1 mlx5_1:1 mlx5_0:1 mlx5_0:1
    assert_said 2 ': [01] +[45] .*mlx5_1'
}
