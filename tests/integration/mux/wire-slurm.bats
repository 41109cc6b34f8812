# The wire itself, under the real libpsm2 and Open MPI.
load ../helpers
load ../../rigs/wire

setup_file() {
    start_wire 2 4
    start_wired_cluster
}

teardown_file() {
    stop_cluster
    stop_wire
}

teardown() {
    wire loss 0
}

run_ring() {
    run in_cluster env OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 \
        OMPI_MCA_btl=self srun --mpi=pmix --nodes=2 --ntasks=4 --overcommit "$PROGRAMS/ring"
}

free_count_is() {
    [[ $(< "$WIRE/n2/hfi1_0/nfreectxts") == "$1" ]]
}

@test "ranks on two nodes talk through the switch" {
    run_ring
    assert_success
    (($(wire_count carried) > 0))
}

@test "packets are lost on request, and the library sends them again" {
    wire lose 3
    run_ring
    assert_success
    assert_equal "$(wire_count lost)" 3
}

@test "the free count is right after a holder is killed" {
    cd "$BATS_TEST_TMPDIR"
    exec {gate}> gate
    flock "$gate"
    HFI_SYSFS_PATH=$WIRE/n2/hfi1_0 LD_PRELOAD=$FAKEHFI FI_PROVIDER=psm2 \
        "$PROGRAMS/endpoints" 3 hold gate 3>&- &
    wait_until free_count_is 1
    kill -KILL $!
    wait_until free_count_is 4
}

@test "a unit with its link on port 2 has the contexts of both ports" {
    make_units 8:0:port2
    cd "$HFI_SYSFS_PATH"
    assert_equal "$(cat nctxts ports/{1,2}/{num_ctxts,lid} | xargs)" "16 8 0x0 8 0x1"
}
