# Sharers that open late or again, for PSM2 and OPX alike. Callers share contexts on n1, and each
# has an answerer of its own on n2. See talk.c for the files by which a test steers them.
# shellcheck disable=SC2016,SC2034,SC2154 # tasks expand the quotes; helpers.bash has variables

TALK=$PROGRAMS/sharers/talk
# What goes before each task's command.
LAUNCHER=()
# Enough batches for a context's receive queue of 2,048 packets to wrap.
WRAP=70

# n1 has 4 contexts and n2 has 64. Both pass for 16 cores.
start_nodes() {
    local topology=$BATS_FILE_TMPDIR/node.xml
    start_wire 2 64
    echo 4 | tee "$WIRE"/n1/hfi1_0/{nctxts,nfreectxts} > /dev/null
    lstopo-no-graphics --input 'pack:1 [numa] core:16 pu:1' "$topology"
    start_wired_cluster -t task/none -s 'Sockets=1 CoresPerSocket=16 ThreadsPerCore=1' \
        -p "required $PLUGIN mux=$MUX" -e HWLOC_XMLFILE="$topology"
}

teardown_file() {
    stop_cluster
    stop_wire
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export FAKEHFI_LOG=$PWD/driver.log
    started=()
    touch said
}

teardown() {
    in_cluster scancel --full --signal=KILL --user="$EUID"
    wait_until no_job_is_left
}

no_job_is_left() {
    [[ -z $(in_cluster squeue --noheader) ]]
}

# start SRUN_ARGUMENT...: in the background. $! is the step.
start() {
    in_cluster srun --nodes=1 --quiet "$@" >> said 2>&1 3>&- 4>&- &
    started+=("$!")
}

# start_answerers NAMES...: one for each argument, which lists its conversations.
start_answerers() {
    start --nodelist=n2 --ntasks=$# --bind-policy=off "${LAUNCHER[@]}" \
        bash -c 'exec "$0" answer ${@:SLURM_LOCALID + 1:1}' "$TALK" "$@"
}

# start_caller SRUN_OPTION NAME:BATCHES...
start_caller() {
    start --nodelist=n1 --ntasks=1 "$1" "${LAUNCHER[@]}" "$TALK" call "${@:2}"
}

# Whether a file exists. A step that has failed ends the waiting too.
appears() {
    [[ -e $1 ]] || grep -qv ': done$' said
}

# await FILE...
await() {
    local file
    for file; do
        wait_until appears "$file"
        [[ -e $file ]] || fail "$file did not appear:" "$(< said)" || return
    done
}

# finish N: lets the callers end. N conversations are then done, and nothing else has been said.
finish() {
    local step
    rm -f ./*.hold
    for step in "${started[@]}"; do
        wait "$step" || fail "a step failed:" "$(< said)" || return
    done
    output=$(< said)
    assert_count "$1" ': done$'
    assert_count "$1" ''
}

# Prints the CONTEXT.SLOT that the driver gave each sharer, in order.
slots_given() {
    sed -nE 's/.*subctxt_cnt=[1-9].* ctxt=([0-9]+) sub=([0-9]+) OK$/\1.\2/p' "$FAKEHFI_LOG" | xargs
}

assert_every_slot_was_given() {
    assert_equal "$(slots_given | xargs -n1 | sort | xargs)" "0.0 0.1 1.0 1.1 2.0 2.1 3.0 3.1"
}

# late_task SRUN_OPTION...: of 8 tasks on 4 contexts, one opens when the rest have long been busy.
late_task() {
    touch t{0..6}.hold
    start_answerers t{0..7}
    start --nodelist=n1 --ntasks=8 "$@" "${LAUNCHER[@]}" bash -c '
        ((SLURM_LOCALID < 7)) || until [[ -e late ]]; do sleep 0.1; done
        exec "$0" call "t$SLURM_LOCALID:$1"' "$TALK" "$WRAP"
    await t{0..6}.busy
    touch late
    await t7.done
    finish 8
    assert_every_slot_was_given
}

# second_and_third_steps POLICY: the second joins the first. The third follows the first in slot 0.
second_and_third_steps() {
    local first
    touch {first,second}.hold
    start_answerers first second third
    start_caller --bind-policy="$1" "first:$WRAP"
    first=$!
    await first.busy
    start_caller --bind-policy="$1" "second:$WRAP"
    await second.busy
    rm first.hold
    tail --pid="$first" --sleep-interval=0.1 --follow /dev/null
    start_caller --bind-policy="$1" "third:$WRAP"
    await third.done
    finish 3
    assert_equal "$(slots_given)" "0.0 0.1 0.0"
}

# reopening POLICY COMMAND...: beside a steady sharer, one closes its endpoint and opens another.
reopening() {
    touch {steady,one}.hold
    start_answerers steady 'one two three'
    start --nodelist=n1 --ntasks=1 --bind-policy="$1" "${LAUNCHER[@]}" "${@:2}" \
        call one:1 "two:$WRAP" three:1
    await one.busy
    start_caller --bind-policy="$1" "steady:$WRAP"
    await steady.busy
    rm one.hold
    await three.done
    finish 4
}

# churn POLICY: four tasks on one context each run callers, one after another, at random. A caller
# may open up to three times, and may end without closing. SHARERS_SEED and SHARERS_CALLERS vary it.
churn() {
    local lane caller opening arguments vanish names=('' '' '' '') total=0
    RANDOM=${SHARERS_SEED:-1}
    for lane in 0 1 2 3; do
        for ((caller = 0; caller < ${SHARERS_CALLERS:-3}; caller++)); do
            arguments=
            for ((opening = RANDOM % 3; opening >= 0; opening--)); do
                names[lane]+=" c$((++total))"
                arguments+=" c$total:$((1 + RANDOM % WRAP))"
            done
            ((RANDOM % 2)) && vanish=TALK_VANISH=1 || vanish=
            echo "sleep 0.$((RANDOM % 10)); $vanish '$TALK' call$arguments" >> "lane$lane"
        done
    done
    start_answerers "${names[@]}"
    start --nodelist=n1 --ntasks=4 --bind-policy="$1" "${LAUNCHER[@]}" \
        bash -c 'exec bash -e "lane$SLURM_LOCALID"'
    finish "$total"
    assert_equal "$(slots_given | wc -w)" "$total"
}
