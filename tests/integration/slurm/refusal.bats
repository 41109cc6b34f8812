# Wrong policies, and requests that cannot be met.

load steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

setup() {
    configure
    RAN=$BATS_TEST_TMPDIR/ran
}

teardown() {
    assert_nodes_up
}

all_jobs() {
    in_cluster squeue --noheader --states=all --format=%i | sort
}

cores() {
    hwloc-calc --number-of core all
}

# Its tasks outlast the test's time limit unless the step is ended.
UNENDING=(sleep 600)

@test "srun, salloc and sbatch refuse a wrong policy before a job exists" {
    local before command
    before=$(all_jobs)
    for command in "srun touch" "salloc touch" "sbatch --wrap"; do
        launch "${command% *}" --bind-policy=thraeds=2 "${command#* }" "$RAN"
        assert_failure
        assert_said 1 "bind-policy: .*'thraeds=2'.*threads="
    done
    SLURM_SPANK__SLURM_SPANK_OPTION_bind_policy_bind_policy=thraeds=2 launch srun touch "$RAN"
    assert_failure
    assert_equal "$(all_jobs)" "$before"
    [[ ! -e $RAN ]]
}

@test "help prints the words and starts nothing" {
    launch srun --bind-policy=help touch "$RAN"
    assert_success
    assert_contains "threads=N"
    launch sbatch --bind-policy=help < /dev/null
    assert_success
    assert_contains "threads=N"
    launch sbatch --bind-policy help < /dev/null
    assert_success
    assert_contains "threads=N"
    [[ ! -e $RAN ]]
}

@test "a wrong policy that goes round srun is refused on the node, once" {
    _SLURM_SPANK_OPTION_bind_policy_bind_policy=thraeds=2 whole_node -O -n8 touch "$RAN"
    assert_failure
    assert_said 1 bind-policy
    assert_said 1 "^bind-policy: n[12]: .*'thraeds=2'"
    [[ ! -e $RAN ]]
}

@test "one that goes round sbatch fails the job and not the node" {
    _SLURM_SPANK_OPTION_bind_policy_bind_policy=thraeds=2 \
        in_cluster sbatch --quiet --output="$BATS_TEST_TMPDIR/log" --wrap "touch $RAN"
    wait_until no_jobs
    run cat "$BATS_TEST_TMPDIR/log"
    assert_count 1 "'thraeds=2'"
    [[ ! -e $RAN ]]
}

@test "a policy past the limit, or with control characters, is refused as text" {
    _SLURM_SPANK_OPTION_bind_policy_bind_policy=$(printf 'auto,%.0s' {1..20000}) \
        launch srun touch "$RAN"
    assert_failure
    assert_said 1 'bind-policy: .*(4096|4 KiB)'
    _SLURM_SPANK_OPTION_bind_policy_bind_policy=$'%s%n\e[2J' launch srun touch "$RAN"
    assert_failure
    assert_said 1 '%s%n'
    assert_said 0 $'\e'
    [[ ! -e $RAN ]]
}

@test "an optional plugin refuses too" {
    echo "optional $PLUGIN" > "$CLUSTER_DIR/plugstack.conf"
    launch srun --bind-policy=cpus=8191 touch "$RAN"
    assert_failure
    [[ ! -e $RAN ]]
}

@test "a step that one node refuses ends on both" {
    local hosts refusing
    # The cores do for one task, and not for two.
    for hosts in n1,n1,n2 n1,n2,n2; do
        refusing=${hosts:3:2}
        TIME_LIMIT=25 launch salloc --quiet -N2 --exclusive \
            srun -n3 --distribution=arbitrary --nodelist="$hosts" --bind-policy="threads=$(cores)" \
            "${UNENDING[@]}"
        assert_failure
        assert_said 1 bind-policy
        assert_said 1 "^bind-policy: $refusing: threads="
    done
}

@test "so does a heterogeneous step, whichever component refuses" {
    local counts
    for counts in 1:2 2:1; do
        TIME_LIMIT=25 launch salloc --quiet -N1 --exclusive : -N1 --exclusive \
            srun -n "${counts%:*}" "${UNENDING[@]}" : \
            -n "${counts#*:}" --bind-policy="threads=$(cores)" "${UNENDING[@]}"
        assert_failure
        assert_said 1 bind-policy
    done
}

# unbindable RANK...: the kernel refuses these tasks a memory policy.
unbindable() {
    printf 'required %s\n' "$BUILD_DIR/tests/programs/unbindable.so $*" "$PLUGIN" \
        > "$CLUSTER_DIR/plugstack.conf"
}

@test "a task that cannot be bound as the job asked ends the step, here and on other nodes" {
    local nodes
    unbindable 3
    for nodes in 1 2; do
        TIME_LIMIT=60 launch salloc --quiet -N "$nodes" --exclusive \
            srun -O -n4 --bind-policy=auto "${UNENDING[@]}"
        assert_failure
        assert_said 1 bind-policy
        assert_said 1 '^bind-policy: n[12]: task 3 cannot be given its CPUs and memory'
    done
}

@test "tasks that cannot be bound run, after one warning, where the job asked for nothing" {
    unbindable 0 1 2
    whole_node -O -n4 "$WHERE"
    assert_fields 1 0 1 2 3
    assert_said 1 bind-policy
    assert_said 1 'warning: task [012] cannot be given its CPUs and memory'
}

@test "tasks that cannot be bound run too where the job's inherited policy was dropped" {
    local rank
    for rank in 0 1; do
        unbindable "$rank"
        launch salloc --quiet -n1 --bind-policy=threads=8192 \
            salloc --quiet -N1 -n1 srun -O -n2 "$WHERE"
        assert_fields 1 0 1
        assert_said 1 "warning: task $rank cannot be given its CPUs and memory"
    done
}

@test "a module's older hwloc, which lacks functions that the node uses, stops no launch" {
    cc -shared -x c /dev/null -o "$BATS_TEST_TMPDIR/libhwloc.so.15"
    launch env "LD_LIBRARY_PATH=$BATS_TEST_TMPDIR" salloc --quiet -n1 \
        srun --bind-policy=threads=1 printenv OMP_NUM_THREADS
    assert_fields 1 1
}

@test "a step that asked for nothing runs, after one warning, where planning fails" {
    configure default=cpus=8191
    whole_node -O -n4 "$WHERE" OMP_NUM_THREADS
    assert_fields 4 - - - -
    assert_said 1 bind-policy
    assert_said 1 'warning: the step runs as Slurm placed it: cpus=8191'
}

@test "a state directory that cannot be made stops nothing" {
    configure state=/proc/nowhere
    whole_node -n1 --bind-policy=threads=1 "$WHERE" OMP_NUM_THREADS
    assert_fields 4 1
}
