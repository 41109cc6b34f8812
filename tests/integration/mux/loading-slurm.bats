#!/usr/bin/env bats
# How streams=N and streams=auto load the multiplexer, under real Slurm on stand-in units.

load ../helpers
load ../../rigs/wire
load common

setup_file() {
    export INSTALLED=$BATS_FILE_TMPDIR/libbind-mux.so
    start_wire 1 4
    start_wired_cluster -p "required $PLUGIN default=safe,streams=auto mux=$INSTALLED"
}

teardown_file() {
    stop_cluster
    stop_wire
}

setup() {
    need_file "$MUX"
    ln -sf "$MUX" "${MUX%/*}"/{auto,share} "$BATS_FILE_TMPDIR"
    export FAKEHFI_LOG=$BATS_TEST_TMPDIR/contexts
    LIBFABRIC=$(pkg-config --variable=libdir libfabric)/libfabric.so.1
}

@test "a task that opens no stream gets no context, no thread and no libfabric" {
    run in_cluster srun cat /proc/self/maps /proc/self/status
    assert_contains libbind-mux.so
    assert_count 0 'libfabric|libpsm'
    assert_count 1 '^Threads:\s1$'
    [[ ! -e $FAKEHFI_LOG ]]
}

@test "a task with no option opens more streams than the node has contexts" {
    run in_cluster srun "$PROGRAMS/endpoints" 9
    assert_output "OK 9 endpoints provider=psm2 domain=hfi1_0"
    assert_equal "$(grep -c 'OK$' "$FAKEHFI_LOG")" 1
}

@test "tasks that must share contexts can open streams too" {
    run in_cluster srun --ntasks=6 --overcommit "$PROGRAMS/endpoints" 9
    assert_success
    assert_count 6 "^OK 9 endpoints"
}

@test "a step that shares gets the guard, and the multiplexer only under streams=auto" {
    run in_cluster srun --bind-policy=share=2 cat /proc/self/maps
    assert_contains libbind-share.so
    assert_contains libbind-mux.so
    run env LD_PRELOAD=libanl.so.1 LD_LIBRARY_PATH="${MUX%/*}/share" cat /proc/self/maps
    assert_contains libbind-share.so
    refute_contains libbind-mux.so
}

@test "a container that lacks the multiplexer prints nothing" {
    local container=(unshare --mount)
    # A Debian tree is a chroot, where root can have no user namespace.
    ((EUID == 0)) || container+=(--map-root-user)
    # shellcheck disable=SC2016 # the task expands it
    run in_cluster srun "${container[@]}" sh -c \
        'mount -n -t tmpfs tmpfs "$0" && ! grep libbind-mux /proc/self/maps' "${MUX%/*}"
    assert_success
    assert_output ""
}

@test "programs that use libanl or AddressSanitizer still run" {
    run in_cluster srun "$PROGRAMS/sharers/resolve"
    assert_success
    assert_output ""
    for policy in streams=auto streams=2; do
        run in_cluster srun --bind-policy=$policy \
            env ASAN_OPTIONS=detect_leaks=0 "$PROGRAMS/sharers/sanitized"
        assert_success
    done
}

@test "a step that is off the fabric, or off, does not get it" {
    for policy in fabric=tcp fabric=off off; do
        run in_cluster srun --bind-policy=$policy cat /proc/self/maps
        assert_success
        refute_contains libbind-mux.so
    done
}

@test "nor does a node with no active unit" {
    run bind-policy plan --json --topology 'pack:1 core:4 pu:1' --contexts 0 streams=auto
    assert_success
    refute_contains LD_PRELOAD
    run bind-policy plan --json --topology 'pack:1 core:4 pu:1' --contexts 4 streams=auto
    assert_contains LD_PRELOAD
}

@test "a job may preload libfabric or libpsm2 itself" {
    for preload in "$LIBFABRIC" "libm.so.6 libpsm2.so.2:libfabric.so.1:$INSTALLED"; do
        run in_cluster srun --export="ALL,LD_PRELOAD=$preload" --bind-policy=streams=9 \
            "$PROGRAMS/endpoints" 9
        assert_output "OK 9 endpoints provider=psm2 domain=hfi1_0"
    done
    run in_cluster srun --export="ALL,LD_PRELOAD=$LIBFABRIC" "$PROGRAMS/endpoints" 9
    assert_output "OK 9 endpoints provider=psm2 domain=hfi1_0"
}

@test "a script that puts libfabric ahead is told, if it asked for streams" {
    # shellcheck disable=SC2016 # the task expands it
    local script=(sh -c 'LD_PRELOAD=libfabric.so.1:$LD_PRELOAD exec /bin/true')
    run in_cluster srun --bind-policy=streams=9 "${script[@]}"
    assert_contains "libfabric.so.1 is loaded ahead of the multiplexer"
    run in_cluster srun "${script[@]}"
    assert_output ""
}

@test "without the multiplexer, streams=N is refused and streams=auto runs" {
    rm "$INSTALLED" "$BATS_FILE_TMPDIR/auto"
    run in_cluster srun --bind-policy=streams=9 echo started
    assert_failure
    assert_contains "streams= cannot preload '$INSTALLED', which is not there"
    refute_contains started

    run in_cluster srun --bind-policy=streams=auto echo started
    assert_success
    assert_contains "streams=auto cannot preload"
    refute_contains ld.so

    run in_cluster srun echo started
    assert_output started
}
