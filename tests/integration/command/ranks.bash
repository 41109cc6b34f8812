# For the tests of bind-policy exec, whose tasks print their masks from /proc.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; bats sets output

MASK=(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
LAST_CPU=$("${MASK[@]}" | grep -oE '[0-9]+$')
MANY=$((4 * $(nproc) + 1))

planned_masks() {
    bind-policy plan --json -n "$1" | jq --raw-output '.tasks[].cpus'
}

# assert_even TASKS [CPUS]: each task has one CPU, all are used, and loads differ by at most one.
assert_even() {
    local cpus=${2:-$(nproc)} loads
    assert_success
    assert_count "$1" '^[0-9]+$'
    mapfile -t loads < <(grep -E '^[0-9]+$' <<< "$output" | sort | uniq -c | awk '{ print $1 }' | sort -n)
    assert_equal "${#loads[@]}" "$cpus"
    ((loads[-1] - loads[0] <= 1)) || fail "uneven loads: ${loads[*]}"
}
