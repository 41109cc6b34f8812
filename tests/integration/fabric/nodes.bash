# Two nodes that exchange packets, for each file that loads this and lists the UNITS of a node. The
# site's default is safe. The libraries are real, and the hfi1 driver is the stand-in.
# shellcheck disable=SC2034,SC2154 # helpers.bash reads output, and sets the other variables

load ../../rigs/wire

setup_file() {
    start_wire 2 "${UNITS[@]}"
    # Open MPI 5 needs PMIx to know each node by Slurm's name for it.
    start_wired_cluster -p "required $PLUGIN default=safe" -c KillWait=1 -e PMIX_HOSTNAME=%n
}

teardown_file() {
    stop_cluster
    stop_wire
}

# Open MPI has upstream's choice of BTLs, which Debian's parameter file narrows.
setup() {
    export OMPI_MCA_btl=^uct,openib OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
    export FI_PSM2_TIMEOUT=1 HOME=$BATS_TEST_TMPDIR FAKEHFI_LOG=$BATS_TEST_TMPDIR/driver.log
    # Open MPI 5 opens the second endpoint only beside this MTL.
    [[ $(ompi_info --version) == *v4.* ]] || export OMPI_MCA_mtl=ofi
}

# run_ranks RANKS SRUN_ARGUMENT...: over both nodes.
run_ranks() {
    : > "$FAKEHFI_LOG"
    run in_cluster salloc --quiet --exclusive -N2 \
        srun --mpi=pmix --overcommit --kill-on-bad-exit -n "$@"
}

# assert_ranks_talk RANKS SRUN_ARGUMENT...: leaves the driver's log in output.
assert_ranks_talk() {
    local before
    before=$(wire_count carried)
    run_ranks "$@"
    assert_success
    assert_count "$1" "^OK rank [0-9]+ of $1\$"
    (($(wire_count carried) > before)) || fail "no packet crossed the wire"
    output=$(< "$FAKEHFI_LOG")
}
