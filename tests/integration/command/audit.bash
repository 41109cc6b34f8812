# What the tests of bind-policy audit share. A and B are two of this machine's CPUs.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; bats and the helpers set others

WORK=$PROGRAMS/audit/work

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    read -r A B _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
    [[ -n $B ]] || skip "it takes two CPUs"
    BOTH=$(taskset -c "$A,$B" sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
    started=()
    touch ready
}

are_ready() {
    (($(wc -l < ready) >= $1))
}

# start TASKS COMMAND...: runs it in the background, until that many tasks are ready in all.
start() {
    "${@:2}" 3>&- 4>&- &
    started+=($!)
    wait_until are_ready "$1"
}

# audit ARGUMENT... leaves the JSON in $output.
audit() {
    run --separate-stderr bind-policy audit --json --sample 0.2 "$@"
}

# assert_json FILTER EXPECTED, where the filter is applied to each step.
assert_json() {
    assert_equal "$(jq -c "[.nodes[].steps[] | $1]" <<< "$output")" "$2"
}
