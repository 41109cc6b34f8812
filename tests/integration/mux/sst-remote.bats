#!/usr/bin/env bats
# tree: trixie
# Debian 13's stock ADIOS2 under real Slurm, at a site with streams=auto. Writers fill the cores and
# contexts of two nodes, and the reader is on a third. CONTEXTS sets the size of a node.

load ../helpers
load ../../rigs/wire
load common

export CONTEXTS=${CONTEXTS:-3}
export WRITERS=$((2 * CONTEXTS))
export SST=$MUX_TESTS/sst

setup_file() {
    start_wire 3 "$CONTEXTS"
    start_wired_cluster -p "required $PLUGIN default=safe,streams=auto mux=$MUX" -t task/none \
        -s "Sockets=1 CoresPerSocket=$CONTEXTS ThreadsPerCore=1"
}

teardown_file() {
    stop_cluster
    stop_wire
}

setup() {
    need_file "$SST"
    cd "$BATS_TEST_TMPDIR" || return
    ulimit -c 0
    carried=$(wire_count carried)
}

teardown() {
    in_cluster scancel --me --signal=KILL
    wait
    wire loss 0
    tail -n 20 ./*.log # bats shows it after a failure
}

# one_job WRITER_OPTIONS READER_OPTIONS
one_job() {
    cat > job.sh << END
#!/bin/sh
srun --nodes=2 --ntasks=$WRITERS --distribution=cyclic $1 $SST writer > writers.log 2>&1 &
FAKEHFI_LOG=contexts SstVerbose=2 FI_LOG_LEVEL=warn \
    srun --nodes=1 --ntasks=1 --relative=2 $2 $SST reader $WRITERS > reader.log 2>&1 && wait \$!
END
    in_cluster sbatch --wait --nodes=3 --exclusive job.sh
}

# assert_all_read_over_the_wire [ROUNDS [READER_CONTEXTS]]
assert_all_read_over_the_wire() {
    run cat reader.log
    assert_count "${1:-1}" "^OK $WRITERS streams x 4 steps, 0 wrong values"
    assert_count $((${1:-1} * WRITERS)) 'Selecting DataPlane "rdma"'
    assert_equal "$(grep -c 'OK$' contexts)" "${2:-1}"
    (($(wire_count carried) - carried > 4 * WRITERS))
}

@test "one job needs no option, and its writers can close their streams and open new ones" {
    ROUNDS=2 one_job "" ""
    assert_all_read_over_the_wire 2
}

@test "writers may be separate jobs that start before and after the reader" {
    local writer jobs=()
    start_writer() {
        in_cluster srun --exclude=n3 "$SST" writer "$1" >> writers.log 2>&1 &
        jobs+=($!)
    }
    has_opened() {
        (($(grep -c 'Selecting DataPlane' reader.log) >= $1))
    }
    for ((writer = 0; writer < CONTEXTS; writer++)); do
        start_writer "$writer"
    done
    wait_until test -e stream0.0.sst
    in_cluster env FAKEHFI_LOG=contexts SstVerbose=2 \
        srun --nodelist=n3 "$SST" reader "$WRITERS" > reader.log 2>&1 &
    jobs+=($!)
    for ((; writer < WRITERS; writer++)); do
        wait_until has_opened "$writer"
        start_writer "$writer"
    done
    for job in "${jobs[@]}"; do
        wait "$job"
    done
    assert_all_read_over_the_wire
}

@test "writers may outnumber their nodes' contexts, and packets may be lost" {
    WRITERS=$((2 * WRITERS))
    wire loss 10
    ROUNDS=2 one_job --overcommit ""
    assert_all_read_over_the_wire 2
}

@test "writers may also use Open MPI's psm2 MTL" {
    WRITERS=2 SST=$SST-mpi
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 OMPI_MCA_btl=self OMPI_MCA_mpi_yield_when_idle=1
    one_job "--mpi=pmix --bind-policy=endpoints=2" "--mpi=pmix --bind-policy=streams=2"
    assert_all_read_over_the_wire 1 2
}

@test "with its policy off, the same reader crashes once the contexts run out" {
    run one_job "" --bind-policy=off
    assert_failure
    grep -F "number of Tx/Rx contexts exceeds limit ($CONTEXTS)" reader.log
}
