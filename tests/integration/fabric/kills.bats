# Claims end with their steps, however the steps end.
# shellcheck disable=SC2034,SC2154 # fabric.bash reads UNITS, and sets gate and steps

load ../helpers
load fabric

UNITS=(4)

# Ten steps that need every slot of the unit, so that one stale claim has a step refused, and one
# context promised twice has an endpoint refused.
start_wave() {
    local number policy
    for ((number = $1; number < $1 + 10; number++)); do
        policy=share=3
        ((number % 10 != 0)) || policy=fabric=psm2
        # shellcheck disable=SC2016 # the task's shell expands them
        start_step "${IN_JOB[@]}" -n1 --bind-policy="$policy" \
            sh -c 'echo $$ $PPID $SLURM_STEP_ID > "$0"; exec "$@"' "step.$number" "${HOLD[@]}"
    done
}

kill_step() {
    local task daemon step
    read -r task daemon step < "step.$1"
    case $(($1 / 3 % 3)) in
    0) in_cluster kill -KILL "$task" ;;
    1) in_cluster scancel --signal=KILL "$JOB.$step" ;;
    2) in_cluster kill -KILL "$daemon" "$task" ;;
    esac
}

@test "after steps of which a third are killed, no claim is left and none was promised twice" {
    local count=${STEPS:-100} first number
    allocate_node
    for ((first = 0; first < count; first += 10)); do
        flock "$gate"
        start_wave "$first"
        await_endpoints $((first + 10))
        assert_count $((first + 10)) '^OK '
        promised_is 4 || fail "expected 4 promised"
        for ((number = first; number < first + 10; number++)); do
            ((number % 3 != 0)) || kill_step "$number"
        done
        flock --unlock "$gate"
        for ((number = first; number < first + 10; number++)); do
            ((number % 3 == 0)) || wait "${steps[number]}"
        done
        wait_until promised_is 0
        wait_until all_contexts_are_free
    done
    output=$(< "$FAKEHFI_LOG")
    assert_count "$count" ' OK$'
    refute_contains EBUSY

    run in_cluster srun "${IN_JOB[@]}" -n1 sh -c 'ls /run/bind-policy/n1'
    assert_count 1 '^ledger-'
}

all_contexts_are_free() {
    count_free_contexts
    [[ $(< "$HFI_SYSFS_PATH/nfreectxts") == 4 ]]
}
