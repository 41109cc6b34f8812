#!/usr/bin/env bats
# Discovery and its cache on a real NUMA kernel.
# guest: -m

load ../helpers

CPU_SWITCH=/sys/devices/system/cpu/cpu15/online

teardown() {
    echo 1 > "$CPU_SWITCH"
}

# launch CPUS RANK: prints the mask of one of two tasks, which uses the test's cache.
launch() {
    TMPDIR=$BATS_TEST_TMPDIR bind-policy exec --state /absent --cpus "$1" -n 2 -r "$2" -- \
        sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status
}

cache_identity() {
    stat --format '%i %z' "$BATS_TEST_TMPDIR"/bind-policy-*/node
}

@test "the cache lasts until a CPU is unplugged or plugged in" {
    local first second
    assert_equal "$(launch 12-15 1)" 14-15
    first=$(cache_identity)
    assert_equal "$(launch 12-15 0)" 12-13
    assert_equal "$(cache_identity)" "$first"

    echo 0 > "$CPU_SWITCH"
    assert_equal "$(launch 12-14 1)" 14
    second=$(cache_identity)
    [[ $second != "$first" ]] || fail "the cache outlived the CPU"

    echo 1 > "$CPU_SWITCH"
    assert_equal "$(launch 12-15 1)" 14-15
}

@test "memory without CPUs is no task's" {
    run bind-policy plan -n 2 --json mem=bind
    assert_success
    assert_equal "$(jq --raw-output '[.tasks[].memory.nodes] | join(" ")' <<< "$output")" "0 1"
}
