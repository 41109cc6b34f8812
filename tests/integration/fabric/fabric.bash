# A one-node cluster for each file that loads this and lists its UNITS, as make_units takes them.
# The libraries are real, and the hfi1 driver is the stand-in.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; helpers.bash sets the others

# n1 passes for two sockets of 8 cores, so that many jobs fit.
setup_file() {
    local topology=$BATS_FILE_TMPDIR/node.xml
    make_units "${UNITS[@]}"
    lstopo-no-graphics --input 'pack:2 [numa] core:8 pu:1' "$topology"
    start_cluster -n 1 -t task/none -s 'Sockets=2 CoresPerSocket=8 ThreadsPerCore=1' \
        -p "required $PLUGIN" -e HWLOC_XMLFILE="$topology" -e HFI_SYSFS_PATH="$HFI_SYSFS_PATH"
}

teardown_file() {
    stop_cluster
}

# Tasks that run "${HOLD[@]}" keep an endpoint until release_tasks.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export FAKEHFI_LOG=$PWD/driver.log
    HOLD=(env LD_PRELOAD="$FAKEHFI" FI_PROVIDER=psm2 "$PROGRAMS/endpoints" 1 hold "$PWD/gate")
    steps=()
    touch "$FAKEHFI_LOG" tasks.out
    exec {gate}> gate
    flock "$gate"
}

teardown() {
    flock --unlock "$gate"
    in_cluster scancel --full --signal=KILL --user="$EUID"
    wait_until no_job_is_left
    count_free_contexts
}

no_job_is_left() {
    [[ -z $(in_cluster squeue --noheader) ]]
}

# Sets IN_JOB to the srun options for a step of a new job that has the whole node.
allocate_node() {
    JOB=$(in_cluster salloc --no-shell --exclusive 2>&1 | sed -n 's/.*Granted job allocation //p')
    IN_JOB=(--jobid="$JOB" --overlap --overcommit)
}

# start_step SRUN_ARGUMENT...: in the background, with its output added to tasks.out.
start_step() {
    in_cluster srun "$@" >> tasks.out 2>&1 3>&- 4>&- &
    steps+=("$!")
}

have_answered() {
    (($(grep -cE '^(OK|FAIL) |^bind-policy: .* need' tasks.out) >= $1))
}

# await_endpoints N: sets output, once N tasks in all have an endpoint, have failed or were refused.
await_endpoints() {
    local result=0
    wait_until have_answered "$1" || result=$?
    output=$(< tasks.out)
    ((result == 0)) || fail "$1 tasks did not answer"
}

# Lets the tasks end, and fails unless every step succeeds.
release_tasks() {
    local step
    flock --unlock "$gate"
    for step in "${steps[@]}"; do
        wait "$step" || fail "a step failed:" "$(< tasks.out)" || return
    done
    steps=()
}

# The stand-in driver notices a killed holder only when it is asked.
count_free_contexts() {
    LD_PRELOAD=$FAKEHFI cat "${HFI_SYSFS_PATH%0}"*/nfreectxts > /dev/null
}

contexts_used() {
    sed -nE 's/.*(unit=[0-9]+) .*(ctxt=[0-9]+) .* OK$/\1 \2/p' "$FAKEHFI_LOG" | sort -u | wc -l
}

# promised_is N: by the ledger of n1, for unit 0.
promised_is() {
    output=$(in_cluster bind-policy doctor --state /run/bind-policy/n1) || true
    grep -q "^hfi1_0: .* $1 promised" <<< "$output"
}
