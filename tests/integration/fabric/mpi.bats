# Real Open MPI under srun --mpi=pmix, overcommitted. Both nodes see one unit of 4 contexts.

load ../helpers

setup_file() {
    make_units 4
    start_cluster -p "required $PLUGIN" -e HFI_SYSFS_PATH="$HFI_SYSFS_PATH"
}

teardown_file() {
    stop_cluster
}

setup() {
    need_command ompi_info
    MPI=$BUILD_DIR/tests/programs
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 HOME=$BATS_TEST_TMPDIR
}

# run_mpi RANKS SRUN_ARGUMENT...
run_mpi() {
    run in_cluster salloc --exclusive -N2 srun --mpi=pmix --overcommit -n "$@"
    assert_success
    assert_count "$1" "^OK rank [0-9]+ of $1\$"
}

# On one node Open MPI takes no context unless PSM2_DEVICES is set.
use_psm2_mtl() {
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 PSM2_DEVICES=self,shm,hfi
    export FAKEHFI_LOG=$BATS_TEST_TMPDIR/log
}

# assert_parameter POLICY NAME VALUE [SOURCE]: as ompi_info has it in a task.
assert_parameter() {
    run in_cluster srun -n1 --bind-policy="$1" ompi_info --all --parsable
    output=$(grep ":param:$2:" <<< "$output")
    assert_contains ":value:$3"$'\n'
    assert_contains ":source:${4:-environment}"
}

@test "a collective write of 8 MiB is right" {
    run_mpi 8 -N1 --bind-policy=avoid=xpmem "$MPI/write" "$BATS_TEST_TMPDIR/file"
    assert_equal "$(stat --format=%s "$BATS_TEST_TMPDIR/file")" $((8 << 20))
}

@test "one-sided windows are right, zero-length and dynamic included" {
    run_mpi 6 -N1 --bind-policy=avoid=ucx-osc "$MPI/windows"
}

@test "a broadcast over an intercommunicator crosses two nodes on TCP" {
    OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo \
        run_mpi 8 -N2 --ntasks-per-node=4 --bind-policy=fabric=tcp "$MPI/intercomm"
}

@test "the psm2 MTL runs more ranks than contexts" {
    use_psm2_mtl
    run_mpi 10 -N1 --bind-policy=fabric=psm2 env LD_PRELOAD="$FAKEHFI" "$MPI/ring"
    output=$(< "$FAKEHFI_LOG")
    assert_count 6 'subctxt_cnt=3 .* OK$'
    assert_count 4 'subctxt_cnt=2 .* OK$'
}

@test "under share= the psm2 MTL has the key that other steps of the user have" {
    use_psm2_mtl
    run_mpi 4 -N1 --bind-policy=share=3 env LD_PRELOAD="$FAKEHFI" "$MPI/ring"
    run in_cluster srun -n1 --bind-policy=share=3 \
        env LD_PRELOAD="$FAKEHFI" FI_PROVIDER=psm2 "$PROGRAMS/endpoints" 1
    assert_success
    output=$(< "$FAKEHFI_LOG")
    assert_count 5 'subctxt_cnt=3 .* OK$'
    assert_equal "$(grep -o 'uuid=[0-9a-f]*' <<< "$output" | sort -u | wc -l)" 1
}

@test "nodes with unequal task counts have one key, and a ledger each" {
    # shellcheck disable=SC2016 # the task's shell expands them
    run in_cluster salloc --quiet --exclusive -N2 srun -n9 --overcommit --bind-policy=fabric=psm2 \
        sh -c 'echo $FI_PSM2_UUID $SLURMD_NODENAME ${PSM2_MULTI_EP-unshared}'
    assert_success
    assert_count 5 "^${lines[0]%% *} n1 0$"
    assert_count 4 "^${lines[0]%% *} n2 unshared$"
}

@test "a step that only one node has too few contexts for ends on both" {
    run in_cluster salloc --exclusive -N2 srun --mpi=pmix --overcommit -n5 \
        --bind-policy=endpoints=2 "$MPI/ring"
    assert_failure
    assert_count 1 'n1: 3 tasks x 2 endpoints need 6 PSM2 contexts'
    assert_count 0 '^OK'
}

@test "ompi_info shows avoid=ucx-osc added to the list in a variable or a parameter file" {
    OMPI_MCA_osc=^sm assert_parameter avoid=ucx-osc osc ^sm,ucx
    mkdir "$HOME/.openmpi"
    echo 'osc = ^rdma # not ucx' > "$HOME/.openmpi/mca-params.conf"
    assert_parameter avoid=ucx-osc osc ^rdma,ucx
}

@test "avoid=ucx-osc keeps what Debian's own parameter file leaves out" {
    need_file /etc/openmpi/openmpi-mca-params.conf
    run in_cluster srun -n1 --bind-policy=avoid=ucx-osc printenv OMPI_MCA_osc
    assert_output '^ucx,pt2pt'
}

@test "under avoid=ucx-osc Open MPI does not load the component" {
    export OMPI_MCA_osc=^pt2pt OMPI_MCA_osc_base_verbose=10
    run_mpi 1 -N1 "$MPI/ring"
    assert_contains 'found loaded component ucx'
    run_mpi 1 -N1 --bind-policy=avoid=ucx-osc "$MPI/ring"
    assert_contains 'found loaded component rdma'
    refute_contains 'component ucx'
}

@test "ompi_info shows that avoid=xpmem takes effect" {
    if [[ $(ompi_info --version) == *v4.* ]]; then
        mkdir "$HOME/.openmpi"
        echo 'btl_vader_single_copy_mechanism = none' > "$HOME/.openmpi/mca-params.conf"
        assert_parameter avoid=xpmem btl_vader_single_copy_mechanism none file
        echo 'btl_vader_single_copy_mechanism = xpmem' > "$HOME/.openmpi/mca-params.conf"
        assert_parameter avoid=xpmem btl_vader_single_copy_mechanism cma
    else
        assert_parameter avoid=xpmem smsc ^xpmem
    fi
}

@test "fabric=tcp keeps Open MPI off the unit" {
    export PSM2_DEVICES=self,shm,hfi FAKEHFI_LOG=$BATS_TEST_TMPDIR/log
    unset OMPI_MCA_pml
    run_mpi 2 -N1 --bind-policy=fabric=tcp env LD_PRELOAD="$FAKEHFI" "$MPI/ring"
    [[ ! -e $FAKEHFI_LOG ]]
    run_mpi 2 -N1 env LD_PRELOAD="$FAKEHFI" "$MPI/ring"
    [[ -s $FAKEHFI_LOG ]]
}
