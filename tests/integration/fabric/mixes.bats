# The real libpsm2, on the stand-in driver, asks for the groups that were planned.

load ../helpers

@test "libpsm2 asks for the planned groups in seeded mixes, and none is refused" {
    local unit=$BUILD_DIR/tests/unit/fabric count=${MIXES:-200}
    make_units 4:0 4:1 4:0
    run "$RIGS/isolate" timeout 600 env LD_PRELOAD="$FAKEHFI" FAKEHFI_LOG="$BATS_TEST_TMPDIR/log" \
        TOPOLOGY="$BUILD_DIR/tests/fixtures/dual-opa.xml" "$unit/mixes" "$count" "$PROGRAMS/open-context"
    assert_success
    assert_count 1 "^$count mixes, [0-9]+ tasks, [1-9][0-9]* in shared contexts"
    echo "# $(grep ' mixes, ' <<< "$output")" >&3
}
