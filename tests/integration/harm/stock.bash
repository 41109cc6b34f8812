# Holds a command that gives no policy to what stock Slurm does with it.
# shellcheck disable=SC2154 # bats sets output

load ../slurm/steps

# as_stock COMMAND...: it succeeds without the plugin, and prints the same under `safe` and `auto`.
as_stock() {
    local stock default
    : > "$CLUSTER_DIR/plugstack.conf"
    launch "$@"
    assert_success
    stock=$output
    for default in auto safe; do
        configure "default=$default"
        launch "$@"
        assert_success
        assert_output "$stock"
        assert_silent
    done
}

# Prints the CPUs of a whole node, as the kernel lists them.
all_cpus() {
    sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status
}

need_two_cpus() {
    (($(nproc) > 1)) || skip "one CPU cannot show a binding"
}
