#!/usr/bin/env bats
# bind-policy audit on a NUMA kernel: programs are bound badly by hand, and then run again under the
# policy that it gives. Core N is CPUs 2N and 2N+1, and each socket has four cores. The GPUs and
# adapters are stand-ins: null devices under the real names.
# guest: -m
# shellcheck disable=SC2016 # the tasks expand these
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load ../helpers

WORK=("$PROGRAMS/audit/work" -h 2)
MPI_WORK=("$PROGRAMS/audit/mpi-work" -h 2)
MPIRUN=(mpirun.openmpi --allow-run-as-root --mca pml ob1 --mca btl 'self,vader' --mca plm isolated -n 2)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_FILE_TMPDIR
}

teardown() {
    stop
    stop_cluster
    rm -f /dev/nvidia[01] /dev/hfi1_[01]
    ! mountpoint -q /proc/driver || umount /proc/driver
}

stop() {
    local pids
    [[ -s ready ]] || return 0
    mapfile -t pids < ready
    ${CLUSTER_DIR:+in_cluster} env kill "${pids[@]}" || true
    wait "$launcher" || true
    rm ready
}

# start TASKS COMMAND...: runs it in the background, until that many tasks work.
start() {
    local pids=()
    install -m 666 /dev/null ready
    "${@:2}" ready 3>&- 4>&- &
    launcher=$!
    until ((${#pids[@]} == $1)); do
        kill -0 "$launcher"
        sleep 0.2
        mapfile -t pids < ready
    done
}

# look TASKS COMMAND...: starts it, audits it once that many tasks work, and ends it.
look() {
    start "$@"
    run --separate-stderr bind-policy audit --json --sample 0.3 "$launcher"
    stop
    assert_equal "$(jq '[.nodes[].steps[].tasks[] | select(.busy > 0 and .threads >= .busy + 2)] | length' <<< "$output")" "$1"
}

# assert_findings NAME:TASKS... also sets `cure` to the command that applies their policies.
assert_findings() {
    local found policy
    assert_status 1
    {
        read -r found
        read -r policy
    } < <(jq -r '.nodes[].steps[] | (.tasks[0].pid | tostring) as $pid |
        (.findings | map("\(.name):\(.tasks | if . == $pid then "pid" else . end)") | join(" ")),
        .policy' <<< "$output")
    assert_equal "$found" "$*"
    cure=(bind-policy exec "$policy" --)
}

@test "threads-exceed-cpus and memory-remote: OpenMP on one core, with its pages on the other socket" {
    export OMP_NUM_THREADS=3
    look 1 numactl --physcpubind=0-1 --membind=1 "${WORK[@]}" -m 24
    assert_findings threads-exceed-cpus:pid memory-remote:pid
    look 1 numactl --cpunodebind=0 --membind=1 "${cure[@]}" "${WORK[@]}" -m 24
    assert_success
}

@test "cpus-shared and cores-idle: a wrapper puts every rank on one CPU" {
    export OMP_NUM_THREADS=1
    look 2 "${MPIRUN[@]}" --bind-to none taskset -c 4 "${MPI_WORK[@]}"
    assert_findings cpus-shared:0-1 cores-idle:0-1
    look 2 "${MPIRUN[@]}" "${cure[@]}" "${MPI_WORK[@]}"
    assert_success
}

# Gives each socket a GPU and an Omni-Path unit.
add_devices() {
    local number=0 address
    "$SOURCE_DIR/tests/programs/audit/guest-node.py" > node.xml
    export HWLOC_XMLFILE=$PWD/node.xml HWLOC_THISSYSTEM=1
    make_units 4:0 4:1
    mount -t tmpfs tmpfs /proc/driver
    for address in $(bind-policy plan --topology node.xml --json gpu=split | jq -r '.tasks[].gpus[]'); do
        mkdir -p "/proc/driver/nvidia/gpus/$address"
        echo "Device Minor: $number" > "/proc/driver/nvidia/gpus/$address/information"
        mknod "/dev/nvidia$number" c 1 3
        mknod "/dev/hfi1_$((number++))" c 1 3
    done
}

@test "gpu-far and adapter-far: each socket's rank takes the first device" {
    local program=(sh -c 'exec "$@" -o "/dev/nvidia${CUDA_VISIBLE_DEVICES-0}" -o "/dev/hfi1_${HFI_UNIT-0}"'
        sh "${MPI_WORK[@]}")
    add_devices
    export OMP_NUM_THREADS=1
    look 2 "${MPIRUN[@]}" --map-by socket --bind-to socket "${program[@]}"
    assert_findings gpu-far:1 adapter-far:1
    look 2 "${MPIRUN[@]}" "${cure[@]}" "${program[@]}"
    assert_success
    assert_equal "$(jq -c '[.nodes[].steps[].tasks[] | .nics[], (.gpus | length)]' <<< "$output")" \
        '["hfi1_0",1,"hfi1_1",1]'
}

@test "contexts-short and unbound: two ranks that nothing binds have libpsm2, and one context" {
    local program=(sh -c 'LD_PRELOAD="$LD_PRELOAD libpsm2.so.2" exec "$@"' sh "${MPI_WORK[@]}")
    make_units 1
    export OMP_NUM_THREADS=2
    look 2 "${MPIRUN[@]}" --bind-to none "${program[@]}"
    assert_findings contexts-short:0-1 unbound:0-1
    look 2 "${MPIRUN[@]}" "${cure[@]}" "${program[@]}"
    assert_success
}

@test "a job that is well bound without libbind has no finding, with interleaved pages too" {
    export OMP_NUM_THREADS=4 OMP_PLACES=cores
    look 2 "${MPIRUN[@]}" --map-by socket:PE=4 numactl --interleave=all "${MPI_WORK[@]}" -m 32
    assert_success
}

# look_at_job SRUN_OPTION...: audits a step of two tasks in the tester's job, as from a login node.
look_at_job() {
    start 2 "${as_tester[@]}" srun --jobid=1 --ntasks=2 "$@" ./work -h 2
    run --separate-stderr "${as_tester[@]}" ./bind-policy audit --json --sample 0.3 --job 1
    stop
    assert_equal "$(jq -c '[.nodes[].steps[].tasks[].busy]' <<< "$output")" '[2,2]'
}

@test "a user audits a Slurm job that has half the node, and cures it with --bind-policy" {
    local as_tester=(in_cluster setpriv --reuid=tester --regid=tester --init-groups)
    # The build may be where only its owner can go.
    cd "$(mktemp -d /tmp/audit.XXXXXX)"
    install -m 755 "${WORK[0]}" "$BIND_POLICY" .
    chmod 755 .
    export OMP_NUM_THREADS=2 TMPDIR=/tmp
    start_cluster -p "required $PLUGIN"
    "${as_tester[@]}" salloc --quiet --no-shell --ntasks=8 --distribution=block:block

    look_at_job --whole --cpu-bind=map_cpu:0,0
    assert_findings threads-exceed-cpus:0-1 cpus-shared:0-1 cores-idle:0-1
    assert_equal "$(jq -r '.nodes[].steps[].cpus' <<< "$output")" 0-7
    look_at_job --whole --bind-policy="${cure[2]}"
    assert_success
}
