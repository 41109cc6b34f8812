# What the multiplexer's bats files share. All of them rest on the stand-in hfi1 driver.
# shellcheck disable=SC2034 # the tests use the variables

MUX_TESTS=$BUILD_DIR/tests/mux

# Closing a real endpoint spins this long for peers that have gone.
export FI_PSM2_TIMEOUT=1
export HFI_NO_CPUAFFINITY=1

# on_fabric COMMAND..., in a /dev/shm of its own.
on_fabric() {
    "$RIGS/isolate" timeout 300 env LD_PRELOAD="$FAKEHFI" "$@"
}

with_mux() {
    on_fabric LD_PRELOAD="$MUX $FAKEHFI" "$@"
}

# mux_tests VARIANT GROUP runs a group of tests/mux. Sanitized variants are built on first use.
mux_tests() {
    flock "$BUILD_DIR" ninja -C "$BUILD_DIR" "tests/mux/mux-tests$1" > /dev/null || return
    on_fabric MUX="$MUX" MUX_WRITER="$MUX_TESTS/mux-writer" \
        ASAN_OPTIONS=verify_asan_link_order=0 UBSAN_OPTIONS=halt_on_error=1 \
        LSAN_OPTIONS="suppressions=$SOURCE_DIR/tests/mux/lsan.supp" \
        "$MUX_TESTS/mux-tests$1" "$2"
}
