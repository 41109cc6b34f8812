# A node with two units of 4 contexts on one socket.
# shellcheck disable=SC2034 # fabric.bash reads UNITS

load ../helpers
load fabric

UNITS=(4:0 4:0)

@test "one task opens more endpoints than a unit has with no option given" {
    run in_cluster srun -n1 env LD_PRELOAD="$FAKEHFI" FI_PROVIDER=psm2 "$PROGRAMS/endpoints" 6
    assert_success
    assert_equal "$(contexts_used)" 6
}

@test "six jobs of one task, planned before any opens, each get an endpoint with no option given" {
    local job
    for job in {1..6}; do
        # shellcheck disable=SC2016 # the task's shell expands them
        start_step -n1 sh -c 'touch "planned.$0"; until [ -e "go.$0" ]; do sleep 0.1; done
            exec "$@"' "$job" "${HOLD[@]}"
    done
    for job in {1..6}; do
        wait_until test -e "planned.$job"
    done
    for job in {1..6}; do
        touch "go.$job"
        await_endpoints "$job"
    done
    assert_count 6 '^OK '
    release_tasks
}

# ghost_contexts POLICY: a job under it holds 2 contexts while another claims 2, and then ends.
ghost_contexts() {
    export HFI_UNIT=0
    in_cluster srun -n2 --job-name=first --bind-policy="$1" "${HOLD[@]}" >> tasks.out 2>&1 3>&- &
    local first=$!
    await_endpoints 2
    start_step -n2 --bind-policy=share=1 "${HOLD[@]}"
    await_endpoints 4
    in_cluster scancel --name=first
    wait "$first" || true
    wait_until two_contexts_are_free

    run in_cluster srun -n1 --bind-policy=endpoints=2 \
        env LD_PRELOAD="$FAKEHFI" FI_PROVIDER=psm2 "$PROGRAMS/endpoints" 2
    assert_success
    run in_cluster srun -n2 env
    assert_count 2 '^HFI_NO_CPUAFFINITY=1'
    refute_contains PSM2_MULTI_EP
    release_tasks
}

two_contexts_are_free() {
    count_free_contexts
    [[ $(< "$HFI_SYSFS_PATH/nfreectxts") == 2 ]]
}

@test "the contexts of an undeclared job that has ended are free again" {
    ghost_contexts auto
}

@test "so are those of a job that the ledger never knew" {
    ghost_contexts off
}
