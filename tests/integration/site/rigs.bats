# The rigs must behave as the other tests assume.

load ../helpers

setup() {
    make_units 2
    HOLD=$BATS_TEST_TMPDIR/hold
    export FAKEHFI_LOG=$BATS_TEST_TMPDIR/log
}

endpoints() {
    timeout 120 env FI_PROVIDER=psm2 LD_PRELOAD="$FAKEHFI" "$PROGRAMS/endpoints" "$@"
}

free_contexts_are() {
    [[ $(< "$HFI_SYSFS_PATH/nfreectxts") == "$1" ]]
}

@test "the stand-in gives out a unit's contexts, and no more" {
    run endpoints 2
    assert_success
    assert_contains 'OK 2 endpoints provider=psm2'
    run endpoints 3
    assert_failure
    assert_contains 'FAIL endpoint #3'
}

@test "nfreectxts is current for a process that is not preloaded" {
    exec {lock}> "$HOLD"
    flock "$lock"
    endpoints 1 hold "$HOLD" 3>&- &
    wait_until free_contexts_are 1
    flock --unlock "$lock"
    wait "$!"
    free_contexts_are 2
}

@test "libpsm2 opens no context on a unit that is down" {
    make_units 2:0:down
    run endpoints 1
    assert_failure
    assert_contains 'FAIL endpoint #1'
}

@test "the cluster runs a step on two nodes, and leaves nothing behind" {
    export TMPDIR=$BATS_TEST_TMPDIR/tmp
    mkdir "$TMPDIR"
    run "$RIGS/cluster" -p "required $PLUGIN" run srun -N2 "$BIND_POLICY" show 3>&-
    assert_success
    assert_equal "${#lines[@]}" 2
    assert_equal "$(ls -A "$TMPDIR")" ''
}
