# One step gets the same masks and memory from every front end, on the machine of placement.bats.
# guest: -m

load ../helpers
load ../launchers/parity

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

@test "the plugin, exec and the example give a step the same" {
    assert_parity "${PARITY_SEED:-2}" "${PARITY_STEPS:-3}" 5 by_{plugin,exec,example}
}
