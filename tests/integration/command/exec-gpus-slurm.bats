#!/usr/bin/env bats
# Whose GPUs bind-policy exec divides, under real Slurm. The GPUs are a topology's, with no device.
# shellcheck disable=SC2016 # the tasks expand their own variables

load ../helpers

# Prints a task's number and list. The machine is an imagined one, so only its CPU 0 is used.
SPLIT=(bind-policy exec --cpus 0 gpu=split -- sh -c 'echo "$SLURM_LOCALID:${CUDA_VISIBLE_DEVICES-}"')

setup_file() {
    export HWLOC_XMLFILE=$BUILD_DIR/tests/fixtures/small-gpu.xml
    start_cluster -n 1 -t task/none -c GresTypes=gpu \
        -s 'Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:4' \
        -g 'Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random Flags=nvidia_gpu_env'
}

teardown_file() {
    stop_cluster
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_TEST_TMPDIR
}

lists() {
    in_cluster "$@" | sort | xargs
}

@test "a step's GPUs are divided, and under --gres=none the job's are not" {
    assert_equal "$(lists srun -n2 --gres=gpu:2 "${SPLIT[@]}")" '0:0 1:1'
    in_cluster sbatch -Q --wait -n2 --gres=gpu:2 -o out --wrap "srun --gres=none ${SPLIT[*]@Q}"
    assert_equal "$(sort out | xargs)" '0: 1:'
}

@test "a batch script does not take the GPUs of the step that submitted it" {
    # The submitting step holds GPUs 0 and 1 meanwhile.
    in_cluster srun -n1 --mem=10 --gres=gpu:2 sbatch -Q --wait -n1 --mem=10 --gres=gpu:2 -o out \
        --wrap 'for task in 0 1; do
            bind-policy exec -n 2 -r $task --cpus 0 gpu=split -- printenv CUDA_VISIBLE_DEVICES
        done'
    assert_equal "$(xargs < out)" '2 3'
}

@test "where Slurm divides the GPUs, the tasks keep their GPUs and their masks" {
    run in_cluster srun -n2 --gres=gpu:4 --gpu-bind=map_gpu:3,0 bind-policy exec --cpus 0 gpu=split -- \
        sh -c 'echo "$SLURM_LOCALID:$CUDA_VISIBLE_DEVICES:$(nproc)"'
    assert_count 2 "^(0:3|1:0):$(nproc)\$"
    assert_count 1 "keep Slurm's masks"
}
