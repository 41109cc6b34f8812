#!/usr/bin/env bats
# Debian's Open MPI and MPICH between nodes. tests/on-request/conda has Open MPI 5, MPICH on PSM2
# and Intel MPI.

load ../helpers
load mpi

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_nodes
}

@test "Open MPI runs on one unit under srun and plain mpirun, and not without the word" {
    debian_open_mpi
    start_nodes 4
    assert_runs srun 12
    assert_runs mpirun 12
    (($(wire_count carried) > 0))
    assert_fails_without_the_word
}

@test "Open MPI runs on two units" {
    debian_open_mpi
    start_nodes 2 2
    assert_runs srun 6 6
    assert_runs mpirun 6 6
}

@test "MPICH runs on one unit under srun and plain mpirun, and not without the word" {
    debian_mpich
    start_nodes 4
    assert_runs srun 12
    assert_runs mpirun 12
    assert_fails_without_the_word
}

@test "MPICH runs on two units" {
    debian_mpich
    start_nodes 2 2
    assert_runs srun 6 6
    assert_runs mpirun 6 6
}
