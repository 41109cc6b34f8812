# A node with a unit of 4 contexts on one socket, one of 2 on the other, and one that is down.
# shellcheck disable=SC2034 # fabric.bash reads UNITS

load ../helpers
load fabric

UNITS=(4:0 2:1 8:1:down)

@test "tasks spill to the other unit before any shares" {
    start_step --exclusive -n6 "${HOLD[@]}"
    await_endpoints 6
    assert_count 6 '^OK '
    release_tasks
    output=$(< "$FAKEHFI_LOG")
    assert_count 4 'unit=0 subctxt_cnt=0'
    assert_count 2 'unit=1 subctxt_cnt=0'
}

@test "more tasks share both units evenly" {
    start_step --exclusive -n12 "${HOLD[@]}"
    await_endpoints 12
    assert_count 12 '^OK '
    release_tasks
    output=$(< "$FAKEHFI_LOG")
    assert_count 8 'unit=0 subctxt_cnt=2'
    assert_count 4 'unit=1 subctxt_cnt=2'
}

@test "the user's HFI_UNIT is kept and counted" {
    HFI_UNIT=1 start_step --exclusive -n6 "${HOLD[@]}"
    await_endpoints 6
    assert_count 6 '^OK '
    release_tasks
    output=$(< "$FAKEHFI_LOG")
    assert_count 6 'unit=1 subctxt_cnt=3'
}

@test "the user's PSM2_MULTIRAIL is counted on every rail" {
    allocate_node
    PSM2_MULTIRAIL=1 start_step "${IN_JOB[@]}" -n4 --bind-policy=fabric=psm2 "${HOLD[@]}"
    await_endpoints 4
    assert_count 4 '^OK '
    promised_is 2 || fail "expected 2 promised"
    release_tasks
    assert_equal "$(contexts_used)" 4
}
