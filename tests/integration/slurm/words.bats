# Whose words and sizes are in force, and what the user is told where that may surprise.

load steps

setup_file() {
    start_cluster -t task/none -e "HWLOC_XMLFILE=$GPU_NODE" -p "required $PLUGIN" \
        -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
}

teardown_file() {
    stop_cluster
}

setup() {
    configure
    THREADS=("$WHERE" OMP_NUM_THREADS)
}

# in_job POLICY ARGUMENT... launches srun in a job that has that policy.
in_job() {
    launch salloc --quiet -N1 --exclusive --bind-policy="$1" srun "${@:2}"
}

@test "each component of a heterogeneous step has its own -c" {
    launch srun -n2 -c4 "${THREADS[@]}" : -n2 -c8 "${THREADS[@]}"
    assert_fields 4 4 4 8 8
    assert_silent
    launch srun -n2 -c1 "${THREADS[@]}" : -n2 -c8 "${THREADS[@]}"
    assert_fields 4 1 1 8 8
}

@test "components with different policies are told that the last one holds" {
    launch srun -n2 -c4 --bind-policy=threads=1 "${THREADS[@]}" : \
        -n2 -c4 --bind-policy=threads=2 "${THREADS[@]}"
    assert_fields 4 2 2 2 2
    assert_said 1 "warning: .*'threads=2' takes the place of 'threads=1'"
    launch srun -n1 --bind-policy=threads=1 true : -n1 --bind-policy=threads=1 true
    assert_success
    assert_silent
}

# batch DIRECTIVE... writes $SCRIPT, whose step's thread counts go to $LOG.
batch() {
    SCRIPT=$BATS_TEST_TMPDIR/script LOG=$BATS_TEST_TMPDIR/log
    {
        echo '#!/bin/sh'
        printf '#SBATCH %s\n' "--output=$LOG --error=/dev/null" "$@"
        echo "srun ${THREADS[*]}"
    } > "$SCRIPT"
}

@test "a batch job's components are told that the first one's policy holds" {
    local first
    for first in --bind-policy=threads=1 --comment=none; do
        batch "-n1 -c4 $first" hetjob '-n1 -c4 --bind-policy=threads=2'
        launch sbatch --wait "$SCRIPT"
        assert_success
        assert_said 1 "warning: .*first component's policy, so 'threads=2' is ignored"
        run cat "$LOG"
        assert_count 1 '^0 n[12] .* [-1]$'
    done
    batch '-n1 --bind-policy=threads=1' hetjob '-n1 --bind-policy=threads=1' hetjob -n1
    launch sbatch --test-only "$SCRIPT"
    assert_silent
}

@test "a script is told when the submitting job's policy takes the place of its own" {
    batch '-n1 -c4 --bind-policy=threads=2'
    launch salloc --quiet -n1 --bind-policy=threads=1 sbatch --wait "$SCRIPT"
    assert_success
    assert_said 1 "warning: the inherited policy 'threads=1' takes the place of .*'threads=2'"
    run cat "$LOG"
    assert_fields 4 1
}

@test "a policy that is written again, or for one component, is not inherited" {
    batch '-n1 --bind-policy=threads=8'
    launch salloc --quiet -n1 --bind-policy=threads=8 sbatch --wait "$SCRIPT"
    assert_failure
    assert_silent
    launch salloc --quiet -n1 salloc --quiet -n1 --bind-policy=threads=8 : -n1 srun true
    assert_failure
    assert_said 1 'threads=8 for 1 task needs'
    assert_said 0 inherited
}

@test "verbose alone replaces the job's policy and says so, and +verbose adds to it" {
    in_job threads=3 -n2 --bind-policy=verbose "${THREADS[@]}"
    assert_fields 4 4 4
    assert_said 1 "warning: 'verbose' replaces the job's policy, 'threads=3'; write '\+verbose'"
    in_job threads=3 -n2 --bind-policy=+verbose "${THREADS[@]}"
    assert_fields 4 3 3
    assert_said 1 'policy auto,threads=3,verbose'
    assert_said 0 warning
    whole_node -n2 --bind-policy=+threads=2 "${THREADS[@]}"
    assert_fields 4 2 2
}

@test "over a site's safe, a word about the fabric leaves the rest safe, and any other binds" {
    configure default=safe
    whole_node -n2 "${THREADS[@]}"
    assert_fields 4 - -
    whole_node -n2 --bind-policy=fabric=tcp "${THREADS[@]}"
    assert_fields 4 - -
    whole_node -n2 --bind-policy=smt=1 "${THREADS[@]}"
    assert_fields 4 4 4
}

@test "a policy that came from the submitting job is dropped, with a warning, if it cannot be met" {
    local log=$BATS_TEST_TMPDIR/log
    local inner=(sbatch --quiet --wait --output="$log" -n2 --wrap "srun ${THREADS[*]}")
    launch salloc --quiet -n1 --bind-policy=threads=8 "${inner[@]}"
    assert_success
    run cat "$log"
    assert_count 1 "warning: the policy 'threads=8' is inherited from job [0-9]+"
    assert_count 2 '^[01] n[12] '

    launch salloc --quiet -n1 --bind-policy=threads=8 "${inner[@]}" --bind-policy=threads=8
    assert_failure
}

@test "+verbose does not turn that warning into a refusal" {
    launch salloc --quiet -n1 --bind-policy=threads=8 \
        salloc --quiet -N1 -n2 srun --bind-policy=+verbose true
    assert_success
    assert_said 1 "warning: the policy 'threads=8' is inherited"
    assert_said 1 'policy auto,verbose'
}

@test "a site's reserve= that crowds a step says so" {
    configure reserve=1:socket
    whole_node -n16 true
    assert_success
    assert_said 1 'warning: .*reserve'
}

@test "the table shows the user's thread count" {
    OMP_NUM_THREADS=3 whole_node -n2 --bind-policy=verbose true
    assert_said 2 ': [01] +[-0-9,]+ +[0-9]+ (CPUs|cores) +3 '
}
