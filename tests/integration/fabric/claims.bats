# Claims of other holders than this plugin, on a node whose one unit has 4 contexts.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # fabric.bash reads UNITS, and sets steps

load ../helpers
load fabric

UNITS=(4)
LEDGER=/run/bind-policy/n1

@test "a step joins and keeps clear of a claim that release 0.1 wrote" {
    local key
    # The first step makes the ledger, and shows this user's key.
    key=$(in_cluster srun -n1 --bind-policy=share=3 sh -c "cat $LEDGER/ledger-*" |
        awk '$1 == "claim" { print $4 }')
    in_cluster python3 -c 'import fcntl, os, sys
claim = open(sys.argv[1], "w")
fcntl.lockf(claim, fcntl.LOCK_EX)
os.fchmod(claim.fileno(), 0o644)
print(sys.argv[2], file=claim, flush=True)
fcntl.flock(open("gate"), fcntl.LOCK_SH)' "$LEDGER/ledger-old" \
        "claim 1 $EUID $key 1 3 12.3"$'\nplace 0 0 3 3 0\nplace 0 1 3 3 0\nplace 0 2 3 2 0' 3>&- &
    steps+=("$!")
    wait_until promised_is 3

    run in_cluster srun -n1 --bind-policy=endpoints=2 true
    assert_failure
    assert_contains '1 left of 4 (3 promised to other steps'
    start_step -n4 --bind-policy=share=3 "${HOLD[@]}"
    await_endpoints 4
    release_tasks
    output=$(< "$FAKEHFI_LOG")
    assert_count 1 'subctxt_cnt=3 subctxt_id=2 .* OK$'
    assert_count 3 'subctxt_cnt=3 subctxt_id=3 .* OK$'
}

@test "the file that release 0.1 reads has nothing but format 1" {
    allocate_node
    run in_cluster srun "${IN_JOB[@]}" -n4 --bind-policy=share=2,threads=1 \
        sh -c "[ \$SLURM_LOCALID != 0 ] || cat $LEDGER/ledger-*"
    assert_success
    assert_count 1 "^claim 1 $EUID [0-9]+ 1 2 [0-9]+\.0$"
    assert_count 2 '^place 0 [01] 2 2 0$'
    assert_count 3 .
}

@test "an ordinary user's launches keep clear of the plugin's claims and of each other's" {
    local user=()
    if ((EUID == 0)); then
        user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
        chmod a+x "$BATS_RUN_TMPDIR" "${HFI_SYSFS_PATH%/*}"
    fi
    user+=(env --chdir=/ TMPDIR=/dev/shm SLURMD_NODENAME=n1 bind-policy exec)
    start_step -n1 --bind-policy=fabric=psm2 "${HOLD[@]}"
    await_endpoints 1
    in_cluster "${user[@]}" endpoints=2 -- sh -c 'echo OK held; flock --shared 0' \
        < gate >> tasks.out 2>&1 3>&- &
    steps+=("$!")
    await_endpoints 2

    run in_cluster "${user[@]}" endpoints=2 -- true
    assert_status 1
    assert_contains '1 left of 4 (3 promised to other steps'
    release_tasks
    run in_cluster "${user[@]}" endpoints=4 -- true
    assert_success
}
