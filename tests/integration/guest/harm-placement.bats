# Jobs with no policy, whose masks must be large enough and beside the GPUs that they can open.
# GPUs 0 and 1 are on the first socket, which is CPUs 0-7.
# guest: -u
# shellcheck disable=SC2016 # the scripts are for the task's shell

load differential

# Prints a task's rank, its CPUs, the GPUs that it can open, and the adapter that it is told to use.
TASK='for gpu in 0 1 2 3; do { : < "/tmp/site/gpu$gpu"; } 2> /dev/null && gpus+=$gpu; done
    while read -r key cpus && [[ $key != Cpus_allowed_list: ]]; do :; done < /proc/self/status
    echo "$SLURM_LOCALID $cpus ${gpus:--} ${UCX_NET_DEVICES:--}"'

setup_file() {
    start_site devices
}

teardown_file() {
    stop_cluster
}

setup() {
    configure
}

# tasks COMMAND... launches TASK with it.
tasks() {
    launch "$@" bash -c "$TASK"
    assert_success
}

# assert_each TASKS CONDITION: it holds for every task. In awk's language, it can use the task's
# rank, gpus, and the size and the first and last CPU of its mask. No CPU is in two masks.
assert_each() {
    awk -v tasks="$1" '{
        rank = $1; gpus = $3; size = 0; count = split($2, ranges, ",")
        for (i = 1; i <= count; i++) {
            last = ends[split(ranges[i], ends, "-")]
            if (i == 1) first = ends[1]
            for (cpu = ends[1]; cpu <= last; cpu++) { size++; wrong += taken[cpu]++ }
        }
        wrong += !('"$2"')
    } END { exit wrong || NR != tasks }' <<< "$output" || fail "expected $1 tasks with $2"
}

BESIDE='int(first / 8) == int(substr(gpus, 1, 1) / 2) && int(last / 8) == int(first / 8)'

@test "three tasks have the five CPUs each that OMP_NUM_THREADS asks for" {
    OMP_NUM_THREADS=5 tasks salloc --quiet --exclusive srun -n3
    assert_each 3 'size >= 5'
}

@test "three tasks have the five CPUs each that the job's -c asked for" {
    tasks salloc --quiet -n3 -c5 srun
    assert_each 3 'size >= 5'
}

@test "each task has the CPUs that --cpus-per-gpu asked for" {
    tasks srun -n4 --gpus-per-task=1 --cpus-per-gpu=4
    assert_each 4 "size == 4 && $BESIDE"
}

@test "under a device cgroup, each task of a whole node runs beside the GPU that it can open" {
    tasks salloc --quiet --exclusive --gres=gpu:4 srun -n4 --gpus-per-task=1
    assert_fields 2-3 "0-3 0" "4-7 1" "8-11 2" "12-15 3"
}

@test "under a device cgroup, each task is told of the adapter beside its GPU" {
    configure default=nic=pin
    tasks salloc --quiet --exclusive --gres=gpu:4 srun -n4 --gpus-per-task=1
    assert_fields 3-4 "0 mlx5_0:1" "1 mlx5_0:1" "2 mlx5_1:1" "3 mlx5_1:1"
}

@test "--gpu-bind=closest leaves every task beside its GPUs" {
    tasks salloc --quiet --exclusive --gres=gpu:4 srun -n4 -c4 --gpu-bind=closest
    assert_each 4 "size == 4 && $BESIDE"
}

@test "under safe, tasks trade Slurm's masks to be beside the GPUs that they can open" {
    configure default=safe
    tasks salloc --quiet --exclusive --gres=gpu:4 srun -n4 -c4 --gpus-per-task=1
    assert_each 4 "size == 4 && last == first + 3 && $BESIDE"
    assert_silent
}
