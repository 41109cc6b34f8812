# Steps and jobs on a node whose one unit has 4 contexts.
# shellcheck disable=SC2034 # fabric.bash reads UNITS

load ../helpers
load fabric

UNITS=(4)

@test "13 tasks all open an endpoint with no option given" {
    start_step --overcommit -n13 "${HOLD[@]}"
    await_endpoints 13
    assert_count 13 '^OK 1 endpoints provider=psm2'
    release_tasks
    assert_equal "$(contexts_used)" 4
}

@test "of 13 tasks only 4 open an endpoint with the policy off" {
    start_step --overcommit -n13 --bind-policy=off "${HOLD[@]}"
    await_endpoints 13
    assert_count 4 '^OK '
    assert_contains 'Device or resource busy'
}

@test "a step that opens late keeps its contexts from a step started meanwhile" {
    allocate_node
    start_step "${IN_JOB[@]}" -n2 --bind-policy=fabric=psm2 \
        sh -c 'touch planned; until [ -e go ]; do sleep 0.1; done; exec "$@"' - "${HOLD[@]}"
    wait_until test -e planned
    start_step "${IN_JOB[@]}" -n7 --bind-policy=fabric=psm2 "${HOLD[@]}"
    await_endpoints 7
    assert_equal "$(contexts_used)" 2
    touch go
    await_endpoints 9
    assert_count 9 '^OK '
    release_tasks
}

@test "11 steps started at once with share=3 fill 4 contexts" {
    allocate_node
    for _ in {1..11}; do
        start_step "${IN_JOB[@]}" -n1 --bind-policy=share=3 "${HOLD[@]}"
    done
    await_endpoints 11
    assert_count 11 '^OK '
    release_tasks
    assert_equal "$(contexts_used)" 4
}

@test "so do 11 separate jobs, and the slot of one that ends is used again" {
    for _ in {1..10}; do
        start_step -n1 --bind-policy=share=3 "${HOLD[@]}"
    done
    in_cluster srun -n1 --job-name=short --bind-policy=share=3 "${HOLD[@]}" >> tasks.out 2>&1 3>&- &
    local short=$!
    await_endpoints 11
    assert_count 11 '^OK '
    in_cluster scancel --name=short
    wait "$short" || true
    start_step -n2 --bind-policy=share=3 "${HOLD[@]}"
    await_endpoints 13
    assert_count 13 '^OK '

    run in_cluster srun -n1 --bind-policy=share=3 true
    assert_failure
    assert_contains 'hfi1_0 has 0 left of 4 (4 promised to other steps'
    release_tasks
}

@test "a step joins the spare slots of one whose ranks are its own" {
    allocate_node
    start_step "${IN_JOB[@]}" -n7 --bind-policy=share=3 "${HOLD[@]}"
    await_endpoints 7
    assert_equal "$(contexts_used)" 3
    start_step "${IN_JOB[@]}" -n5 --bind-policy=share=3 "${HOLD[@]}"
    await_endpoints 12
    assert_count 12 '^OK '
    release_tasks
}

@test "different users never share" {
    need_root "run a job as another user"
    # The unit is read as the job's user.
    chmod a+x "$BATS_RUN_TMPDIR" "${HFI_SYSFS_PATH%/*}"
    start_step -n1 --bind-policy=share=3 "${HOLD[@]}"
    await_endpoints 1
    run in_cluster setpriv --reuid=nobody --regid=nogroup --clear-groups env --chdir=/ \
        srun -n1 --bind-policy=share=3,verbose sh -c 'cat /run/bind-policy/n1/ledger-*'
    assert_success
    refute_contains warning
    assert_contains 'other steps were promised 1'
    assert_count 2 '^place 0 0 3 1 0$'
    assert_equal "$(awk '$1 == "claim" { print $4 }' <<< "$output" | sort -u | wc -l)" 2
    release_tasks
}

@test "contexts held outside the ledger are planned round" {
    start_step -n3 --bind-policy=off "${HOLD[@]}"
    await_endpoints 3
    start_step -n4 --bind-policy=fabric=psm2 "${HOLD[@]}"
    await_endpoints 7
    assert_count 7 '^OK '
    release_tasks
}

@test "a step's claim has ended when srun returns" {
    allocate_node
    for _ in {1..5}; do
        run in_cluster srun "${IN_JOB[@]}" -n4 --bind-policy=share=1 true
        assert_success
    done
}

@test "a declared step that cannot fit runs no task, and an undeclared one is warned once" {
    run in_cluster srun --exclusive -n3 --bind-policy=endpoints=2 echo ran
    assert_failure
    assert_count 1 '3 tasks x 2 endpoints need 6 PSM2 contexts; hfi1_0 has 4;.* at most 2 tasks'
    assert_count 0 '^ran'
    run in_cluster salloc --exclusive srun --overcommit -n17 echo ran
    assert_success
    assert_count 17 '^ran'
    assert_count 1 '17 tasks need 5 PSM2 contexts'
}

@test "fabric=tcp keeps libfabric off the unit" {
    run in_cluster srun -n6 --bind-policy=fabric=tcp env LD_PRELOAD="$FAKEHFI" "$PROGRAMS/endpoints" 1
    assert_success
    assert_count 6 '^OK 1 endpoints provider=tcp'
    assert_equal "$(contexts_used)" 0
}

@test "a damaged claim or an unusable ledger costs a warning and no launch" {
    start_step -n1 --bind-policy=fabric=psm2 "${HOLD[@]}"
    await_endpoints 1
    in_cluster sh -c 'echo junk | tee /run/bind-policy/n1/ledger-*'
    run in_cluster srun -n1 --bind-policy=fabric=psm2 echo ran
    assert_success
    assert_count 1 'is not counted: it is damaged'
    assert_count 1 '^ran'
    release_tasks

    in_cluster sh -c 'cd /run/bind-policy/n1 && rm ledger.lock && mkdir ledger.lock'
    run in_cluster srun -n1 --bind-policy=fabric=psm2 echo ran
    in_cluster rmdir /run/bind-policy/n1/ledger.lock
    assert_success
    assert_count 1 'cannot open /run/bind-policy/n1/ledger.lock'
    assert_count 1 '^ran'
}
