#!/usr/bin/env bats
# The word mpirun under each release of Slurm, with the Open MPI that Debian has beside it.

load ../helpers
load mpi

setup_file() {
    start_nodes_with_address 4
}

teardown_file() {
    stop_nodes
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    debian_open_mpi
    export OPEN_MPI_SLOTS=6
    if [[ $(mpirun.openmpi --version) != *') 4.'* ]]; then
        open_mpi_5_settings
    fi
}

@test "a job's policy reaches the ranks on every node" {
    batch --bind-policy=mem=bind,mpirun 'mpirun.openmpi bind-policy show'
    assert_count 12 ' mem=bind .*PSM2_MULTI_EP=0'
    assert_planned_masks
}

@test "the user's --bind-to wins on every node" {
    assert_user_binds --bind-to core:overload-allowed
}

@test "nodes with unequal shares all leave out the ofi BTL" {
    assert_unequal_nodes_agree
}
