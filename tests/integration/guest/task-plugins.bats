# A step gets exactly its CPUs under each of Slurm's ways to confine it. The machine is as in
# placement.bats.
# guest: -m

load ../slurm/steps

teardown() {
    stop_cluster
}

# A second job's tasks have cores 3 to 7, and leave the first job's alone.
assert_second_job_placed() {
    hold -n6 --distribution=block:block
    launch srun -n5 -c2 "$WHERE"
    assert_fields 3 6-7 8-9 10-11 12-13 14-15
    assert_silent
}

@test "two jobs that share the node each have their own cores, under task/cgroup and a pinned slurmd" {
    start_cluster -p "required $PLUGIN"
    in_cluster taskset --all-tasks --cpu-list --pid 0 "$(< "$CLUSTER_DIR/slurmd-n1.pid")"
    hold -n6 --distribution=block:block
    launch srun -n5 -c2 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "6-7 bind 0 near" "8-9 bind 1 near" "10-11 bind 1 near" \
        "12-13 bind 1 near" "14-15 bind 1 near"
    launch srun --jobid=1 -n3 "$PAGES"
    assert_fields 2- "0-1 default 0 near" "2-3 default 0 near" "4-5 default 0 near"
}

@test "task/affinity alone" {
    start_cluster -p "required $PLUGIN" -t task/affinity
    assert_second_job_placed
}

@test "no task plugin, on a node declared with a core for each thread" {
    start_cluster -p "required $PLUGIN" -t task/none -s "Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"
    assert_second_job_placed
}

@test "task/cgroup alone, with GPUs in a device cgroup" {
    local gpu
    for gpu in 0 1 2 3; do
        mknod "$BATS_TEST_TMPDIR/gpu$gpu" c 240 "$gpu"
    done
    # Declared as one socket, or Slurm 26.05 would give the first job a core of each.
    start_cluster -p "required $PLUGIN" -t task/cgroup -G ConstrainDevices=yes \
        -e "HWLOC_XMLFILE=$GPU_NODE" -c GresTypes=gpu \
        -s "Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:4" \
        -g "Name=gpu File=$BATS_TEST_TMPDIR/gpu[0-3] Flags=nvidia_gpu_env"
    hold -n4 --gres=gpu:2 --distribution=block:block
    # The job has GPUs 2 and 3, which the runtime counts as 0 and 1. In the file's numbering, the
    # cores beside them are CPUs 4-7 and 12-15.
    launch salloc --quiet -n12 --gres=gpu:2 \
        srun -n2 --bind-policy=gpu=split,threads=2 "$WHERE" CUDA_VISIBLE_DEVICES
    assert_fields 3- "4-5,12-13 0" "6-7,14-15 1"
}
