# Gives every front end the same random steps, and compares what their tasks really get.
# shellcheck disable=SC2016,SC2034,SC2154 # the tasks expand variables; the helpers set others

PARITY_WORDS=(
    compact threads=1 threads=2 'threads=2,1' spare=1 smt=1 bind=numa bind=node order=cyclic
    reserve=1 mem=bind mem=prefer mem=interleave omp=pin omp=off gpu=split gpu=1 gpu=all nic=pin
    fabric=psm2 fabric=tcp share=2 endpoints=2 avoid=xpmem
)

# With the name of the variable that numbers the task, prints that, the kernel's masks, and each
# variable that the plan set. A key is made from the step's name, which no two steps share.
OBSERVE=(bash -c 'line="${!0} $(bind-policy show | grep -o "cpus=.* nodes=[^ ]*")"
    for item in ${LIBBIND_SET//,/ }; do
        name=${item%%=*}
        [[ $name == *@(UUID|precondition_transports) ]] || line+=" $name=${!name}"
    done
    echo "$line"')

# Sets POLICY and TASKS, the latter up to $1, from bash's generator.
next_step() {
    local count
    POLICY=auto
    for ((count = RANDOM % 4; count > 0; count--)); do
        POLICY+=,${PARITY_WORDS[RANDOM % ${#PARITY_WORDS[@]}]}
    done
    TASKS=$((RANDOM % $1 + 1))
}

# outcome COMMAND...: the tasks' lines in order, or "refused".
outcome() {
    local lines
    if lines=$("$@" 2>> "$BATS_TEST_TMPDIR/messages"); then
        sort -n <<< "$lines"
    else
        echo refused
    fi
}

# assert_parity SEED STEPS MOST_TASKS FRONT_END...: each is a function that runs OBSERVE as TASKS
# tasks under POLICY.
assert_parity() {
    local step front_end expected ran=0
    RANDOM=$1
    for ((step = 0; step < $2; step++)); do
        # Most of the steps that this machine is too small for are passed over.
        until next_step "$3" && bind-policy plan -n "$TASKS" "$POLICY" &> /dev/null; do
            ((RANDOM % 5)) || break
        done
        expected=$(outcome "$4")
        if [[ $expected != refused ]]; then
            assert_equal "$(cut -d ' ' -f 1 <<< "$expected")" "$(seq 0 $((TASKS - 1)))"
            ran=$((ran + 1))
        fi
        for front_end in "${@:5}"; do
            : > "$BATS_TEST_TMPDIR/messages"
            assert_equal "$(outcome "$front_end")" "$expected" ||
                fail "$front_end differs from $4: $TASKS tasks, $POLICY" \
                    "$(< "$BATS_TEST_TMPDIR/messages")" || return
        done
    done
    ((2 * ran > $2)) || fail "only $ran of $2 steps ran"
}

# The front ends under Slurm, in a job that has the whole node and JOB_OPTIONS.

in_job() {
    in_cluster salloc --quiet --nodes=1 --exclusive --overcommit --ntasks="$TASKS" \
        "${JOB_OPTIONS[@]}" "$@"
}

by_plugin() {
    in_job srun --bind-policy="$POLICY" "${OBSERVE[@]}" SLURM_LOCALID
}

by_exec() {
    in_job srun --bind-policy=off bind-policy exec "$POLICY" -- "${OBSERVE[@]}" SLURM_LOCALID
}

by_example() {
    in_job srun --bind-policy=off --ntasks=1 --cpu-bind=none \
        "$BUILD_DIR/examples/launch" "$POLICY" "$TASKS" "${OBSERVE[@]}" LAUNCH_RANK
}

by_python() {
    in_job srun --bind-policy=off "$PYTHON" -S -c 'import libbind, os, sys
libbind.bind(sys.argv[1])
os.execvp(sys.argv[2], sys.argv[2:])' "$POLICY" "${OBSERVE[@]}" SLURM_LOCALID
}

by_mpirun() {
    in_job --bind-policy="$POLICY,mpirun" mpirun.openmpi --allow-run-as-root \
        --mca oob_tcp_if_include lo "${OBSERVE[@]}" OMPI_COMM_WORLD_LOCAL_RANK
}
