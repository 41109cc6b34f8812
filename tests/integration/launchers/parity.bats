#!/usr/bin/env bats
# One step gets the same from every front end: here with GPUs and stand-in units, on two real CPUs.
# guest/parity.bats has a NUMA machine's masks. PARITY_SEED and PARITY_STEPS give other steps.

load ../helpers
load parity
load python

setup_file() {
    export HWLOC_XMLFILE=$BATS_FILE_TMPDIR/node.xml HWLOC_THISSYSTEM=1
    env -u HWLOC_XMLFILE -u HWLOC_THISSYSTEM lstopo-no-graphics --whole-io --restrict 0x3 \
        --restrict-flags adapt_io --input "$BUILD_DIR/tests/fixtures/small-gpu.xml" "$HWLOC_XMLFILE"
    make_units 2 2
    start_cluster -n 1 -p "required $PLUGIN command=$BIND_POLICY" -c GresTypes=gpu \
        -s 'Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 Gres=gpu:4' \
        -g 'Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random Flags=nvidia_gpu_env'
}

teardown_file() {
    stop_cluster
}

@test "the plugin, exec, the example, Python and mpirun give a step the same" {
    taskset -c 0 true && taskset -c 1 true || skip 'the tests cannot use CPUs 0 and 1'
    use_package_in_place
    export TMPDIR=$BATS_TEST_TMPDIR
    # shellcheck disable=SC2034 # parity.bash reads it
    JOB_OPTIONS=(--gres=gpu:4)
    assert_parity "${PARITY_SEED:-1}" "${PARITY_STEPS:-10}" 6 by_{plugin,exec,example,python,mpirun}
}
