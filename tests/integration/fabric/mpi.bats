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
    MPI=$BUILD_DIR/tests/mpi
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 HOME=$BATS_TEST_TMPDIR
}

# run_mpi RANKS SRUN_ARGUMENT...
run_mpi() {
    run in_cluster srun --mpi=pmix --exclusive --overcommit -n "$@"
    assert_success
    assert_count "$1" "^OK rank [0-9]+ of $1\$"
}

# Sets output to the components of a framework that a task of this policy can use.
list_components() {
    output=$(in_cluster srun -n1 --bind-policy="$2" ompi_info --parsable |
        awk -F: -v framework="$1" '$1 == "mca" && $2 == framework { print $3 }' | sort -u)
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
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 FAKEHFI_LOG=$BATS_TEST_TMPDIR/log
    run_mpi 10 -N1 --bind-policy=fabric=psm2 env LD_PRELOAD="$FAKEHFI" "$MPI/ring"
    output=$(< "$FAKEHFI_LOG")
    assert_count 6 'subctxt_cnt=3 .* OK$'
    assert_count 4 'subctxt_cnt=2 .* OK$'
}

@test "under share= the psm2 MTL has the key that other steps of the user have" {
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 FAKEHFI_LOG=$BATS_TEST_TMPDIR/log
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
    run in_cluster srun -N2 -n9 --exclusive --overcommit --bind-policy=fabric=psm2 \
        sh -c 'echo $FI_PSM2_UUID $SLURMD_NODENAME ${PSM2_MULTI_EP-unshared}'
    assert_success
    assert_count 5 "^${lines[0]%% *} n1 0$"
    assert_count 4 "^${lines[0]%% *} n2 unshared$"
}

@test "ompi_info shows that avoid=ucx-osc adds to the user's list and to a parameter file's" {
    mkdir "$HOME/.openmpi"
    echo 'osc = ^rdma # not ucx' > "$HOME/.openmpi/mca-params.conf"
    list_components osc auto
    assert_count 1 '^ucx$'
    list_components osc avoid=ucx-osc
    assert_count 0 '^(ucx|rdma)$'
    assert_count 1 '^sm$'
    OMPI_MCA_osc=^sm list_components osc avoid=ucx-osc
    assert_count 0 '^(ucx|sm)$'
    assert_count 1 '^rdma$'
}

@test "avoid=ucx-osc keeps what Debian's own parameter file leaves out" {
    need_file /etc/openmpi/openmpi-mca-params.conf
    run in_cluster srun -n1 --bind-policy=avoid=ucx-osc printenv OMPI_MCA_osc
    assert_output '^ucx,pt2pt'
}

@test "ompi_info shows that avoid=xpmem takes effect" {
    run in_cluster srun -n1 --bind-policy=avoid=xpmem ompi_info --all --parsable
    assert_success
    if [[ $output == *ompi:version:full:4.* ]]; then
        assert_contains 'btl_vader_single_copy_mechanism:value:cma'
        assert_contains 'btl_vader_single_copy_mechanism:source:environment'
    else
        assert_contains 'param:smsc:value:^xpmem'
    fi
}

@test "ompi_info shows that fabric=tcp leaves out the psm2 MTL" {
    list_components mtl auto
    assert_count 1 '^psm2$'
    list_components mtl fabric=tcp
    assert_count 0 '^(psm2|ofi)$'
}
