# Open MPI between two nodes, each with one unit of 4 contexts.
# shellcheck disable=SC2034 # nodes.bash reads UNITS

load ../helpers
load nodes

UNITS=(4)

@test "left alone, upstream's Open MPI runs out past half the contexts" {
    run_ranks 8 --bind-policy=off "$PROGRAMS/ring"
    # Release 5 may carry on without the endpoints that it was refused.
    [[ $(ompi_info --version) != *v4.* ]] || assert_failure
    output=$(< "$FAKEHFI_LOG")
    assert_contains EBUSY
}

@test "ranks that fill the contexts take one each, and their windows work" {
    assert_ranks_talk 8 "$PROGRAMS/windows"
    assert_count 8 'subctxt_cnt=0 .* OK$'
    assert_count 8 .
}

@test "ranks that outnumber the contexts share them, and their windows work" {
    OMPI_MCA_osc=^ucx assert_ranks_talk 12 --bind-policy=auto "$PROGRAMS/windows"
    assert_count 8 'subctxt_cnt=2 .* OK$'
    assert_count 12 .
}

@test "windows work where only one node is short" {
    assert_ranks_talk 5 "$PROGRAMS/windows"
    assert_count 5 .
}

@test "ranks that have room keep the ofi BTL" {
    assert_ranks_talk 4 "$PROGRAMS/ring"
    assert_count 8 'subctxt_cnt=0 .* OK$'
}

@test "a user who chose the ofi BTL keeps it" {
    OMPI_MCA_btl=self,ofi run_ranks 8 printenv OMPI_MCA_btl
    assert_count 8 '^self,ofi$'
    mkdir "$HOME/.openmpi"
    echo 'btl = self,ofi' > "$HOME/.openmpi/mca-params.conf"
    unset OMPI_MCA_btl
    run_ranks 8 env
    assert_success
    refute_contains OMPI_MCA_btl=
}

@test "a step under share= talks between nodes on one context of each" {
    assert_ranks_talk 6 --bind-policy=share=3 "$PROGRAMS/ring"
    assert_count 6 'subctxt_cnt=3 subctxt_id=0 .* OK$'
}

@test "a declared step shares only on the node where others hold contexts, and its windows work" {
    cd "$BATS_TEST_TMPDIR"
    exec {gate}> gate
    flock "$gate"
    (on_node n2 FI_PROVIDER=psm2 "$RIGS/isolate" "$PROGRAMS/endpoints" 3 hold gate) \
        > held {gate}>&- 3>&- &
    wait_until grep -q ^OK held
    assert_ranks_talk 4 --bind-policy=fabric=psm2 "$PROGRAMS/windows"
    flock --unlock "$gate"
    wait "$!"
    assert_count 2 'subctxt_cnt=0 .* OK$'
    assert_count 2 'subctxt_cnt=2 .* OK$'
}
