#!/usr/bin/env bats
# tree: trixie
# Debian 13's stock ADIOS2 under real Slurm. The reader's node has 4 contexts. WRITERS and CONTEXTS
# set another size.

load ../helpers
load common

WRITERS=${WRITERS:-6}
CONTEXTS=${CONTEXTS:-4}
ALL_RIGHT="OK $WRITERS streams x 4 steps, 0 wrong values"
export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 OMPI_MCA_btl=self

# The stand-in's count of free contexts does not recover from a crash.
reset_units() {
    "$RIGS/make-sysfs" "${WRITER_UNITS%/*}" 150 > /dev/null
    "$RIGS/make-sysfs" "${HFI_SYSFS_PATH%/*}" "$CONTEXTS" > /dev/null
}

setup_file() {
    export WRITER_UNITS=$BATS_FILE_TMPDIR/writers/hfi1_0
    export HFI_SYSFS_PATH=$BATS_FILE_TMPDIR/reader/hfi1_0
    reset_units
    start_cluster -p "required $PLUGIN mux=$MUX" -e HFI_SYSFS_PATH="$HFI_SYSFS_PATH"
}

teardown_file() {
    stop_cluster
}

setup() {
    need_file "$MUX_TESTS/sst"
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
    reset_units
}

teardown() {
    in_cluster scancel --me --signal=KILL
    wait
    cat writers.log 2>&1 || true # bats shows it after a failure
}

# start_writers POLICY [SRUN_OPTION...] PROGRAM. They have a unit of their own, which slurmd does not
# see, but with the reader's LID: the stand-in moves data only through shared memory.
start_writers() {
    in_cluster env HFI_SYSFS_PATH="$WRITER_UNITS" FAKEHFI_FIRST_CTXT=60 \
        srun --nodelist=n2 --ntasks="$WRITERS" --overcommit --export="ALL,LD_PRELOAD=$FAKEHFI" \
        --bind-policy="$1" "${@:2}" writer > writers.log 2>&1 3>&- 4>&- &
    writers=$!
}

reader() {
    in_cluster env FAKEHFI_LOG="$PWD/contexts" SstVerbose=2 \
        srun --nodelist=n1 --overcommit --export="ALL,LD_PRELOAD=$FAKEHFI" "$@"
}

assert_writers_succeed() {
    wait "$writers" || fail "the writers failed"
}

assert_contexts_taken() {
    assert_equal "$(grep -c 'OK$' contexts)" "$1"
}

assert_all_on_rdma() {
    assert_count "$WRITERS" 'Selecting DataPlane "rdma"'
}

@test "with no policy, the reader crashes once the contexts run out" {
    start_writers off "$MUX_TESTS/sst"
    FI_LOG_LEVEL=warn run reader "$MUX_TESTS/sst" reader "$WRITERS"
    assert_failure
    assert_contains "number of Tx/Rx contexts exceeds limit ($CONTEXTS)"
    assert_contains "Segmentation fault"
}

@test "with streams=, it reads every value right on one psm2 context" {
    start_writers off "$MUX_TESTS/sst"
    run reader --bind-policy="streams=$WRITERS" "$MUX_TESTS/sst" reader "$WRITERS"
    assert_success
    assert_contains "$ALL_RIGHT"
    assert_all_on_rdma
    assert_contexts_taken 1
    assert_writers_succeed
}

# assert_writers_can_reopen POLICY
assert_writers_can_reopen() {
    ROUNDS=3 WRITERS=3 start_writers "$1" "$MUX_TESTS/sst"
    ROUNDS=3 run reader --bind-policy=streams=3 "$MUX_TESTS/sst" reader 3
    assert_success
    assert_count 3 "^OK 3 streams x 4 steps, 0 wrong values"
    assert_count 9 'Selecting DataPlane "rdma"'
    assert_contexts_taken 1
    assert_writers_succeed
}

@test "writers can close their streams and open new ones" {
    assert_writers_can_reopen off
}

@test "so can writers that share a context" {
    assert_writers_can_reopen share=3
}

@test "a Python reader reads every value right, even when asked for push mode" {
    start_writers off "$MUX_TESTS/sst"
    SST_DP_PRELOAD=yes run reader --bind-policy="streams=$WRITERS" \
        python3 "$SOURCE_DIR/tests/mux/load.py" "$MUX_TESTS/libsst.so" reader "$WRITERS"
    assert_success
    assert_contains "libbind-mux: SST_DP_PRELOAD is turned off"
    assert_contains "ignoring a write pattern lock notification because preloading is disabled"
    assert_contains "$ALL_RIGHT"
    assert_all_on_rdma
    assert_contexts_taken 1
    assert_writers_succeed
}

@test "writers and two reader tasks can also use Open MPI's psm2 MTL" {
    ((WRITERS <= 20)) || skip "spinning MPI ranks need a core each at this size"
    PSM2_MULTI_EP=1 PSM2_DEVICES=self,shm,hfi start_writers off --mpi=pmix "$MUX_TESTS/sst-mpi"
    run reader --mpi=pmix --ntasks=2 --bind-policy="streams=$((WRITERS / 2))" \
        "$MUX_TESTS/sst-mpi" reader $((WRITERS / 2))
    assert_success
    assert_count 2 "^OK $((WRITERS / 2)) streams x 4 steps, 0 wrong values"
    assert_all_on_rdma
    assert_contexts_taken 4
    assert_writers_succeed
}

@test "a reader whose MPI has left out the unit is told what to set" {
    WRITERS=1 start_writers off "$MUX_TESTS/sst"
    PSM2_DEVICES=self,shm run reader --mpi=pmix --bind-policy=streams=1 "$MUX_TESTS/sst-mpi" reader 1
    assert_failure
    assert_contains "Set PSM2_DEVICES=self,shm,hfi"
}

@test "fabric=tcp on the writers keeps an unchanged reader off the contexts" {
    start_writers fabric=tcp "$MUX_TESTS/sst"
    run reader "$MUX_TESTS/sst" reader "$WRITERS"
    assert_success
    assert_contains "$ALL_RIGHT"
    [[ ! -e contexts ]]
    assert_writers_succeed
}

@test "the multiplexer's own tests pass on this libfabric too" {
    make_units 40
    for group in calls queues others; do
        run mux_tests "" "$group"
        assert_success
    done
}
