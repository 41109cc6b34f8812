#!/usr/bin/env bats
# bind-policy report, on the records that the plugin really writes.

load ../slurm/steps

setup_file() {
    start_cluster -n 2 -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    hold --nodes=2 --exclusive
    job=$(in_cluster squeue --noheader --format=%A)
}

teardown() {
    release_jobs
}

step() {
    in_cluster srun --jobid="$job" --nodes=2 "$@"
}

# report_json FILTER ARGUMENT...
report_json() {
    bind-policy report --json "${@:2}" | jq -c "$1"
}

@test "under safe, slurmd's log predicts the masks that the kernel then shows under auto" {
    configure default=safe record=log
    step --ntasks=8 --overcommit true
    configure default=auto
    # shellcheck disable=SC2016 # the task expands it
    step --ntasks=8 --overcommit sh -c 'echo "$SLURM_PROCID $(bind-policy show --json)"' > shown

    # shellcheck disable=SC2016 # jq's variable
    assert_equal "$(report_json '[.steps[] | .would as $would | .nodes[] | $would.after[]]' \
        --job "$job" "$CLUSTER_DIR"/slurmd-*.log)" \
        "$(sort -n shown | cut -d ' ' -f 2- | jq -sc 'map(.cpus)')"
    run bind-policy report --job "$job" "$CLUSTER_DIR"/slurmd-*.log
    assert_count 1 "^step $job.0: true, run by .* in partition all at "
    assert_contains '4 tasks on each of n1,n2, policy safe'
}

@test "each step in a file is told as changed, refused or faulty" {
    configure default=safe "record=$PWD/records"
    step true
    step --bind-policy=threads=1 true
    run step --bind-policy=threads=8000 true
    OMP_NUM_THREADS=9000 step sh -c true

    assert_equal "$(report_json '[.steps, .skipped, .changed, .refused]' records)" \
        "[4,0,[\"$job.1\"],[\"$job.2\"]]"
    assert_equal "$(report_json '[.programs[] | select(.findings["threads-exceed-cpus"]).name]' records)" '["sh"]'
    run bind-policy report --job "$job.2" records
    assert_contains 'refused: threads=8000'
}

@test "log-only tells the steps that would change, in their memory alone too, or could not be met" {
    configure log-only "record=$PWD/records"
    step true
    step --bind-policy=mem=bind,omp=off true
    step --bind-policy=threads=8000 true

    assert_equal "$(report_json '[.changed, .would_change, .unmet]' records)" \
        "[[],[\"$job.1\"],[\"$job.2\"]]"
    run bind-policy report records
    assert_contains "1 ran with a policy that could not be met: $job.2"
    run bind-policy report --job "$job.2" records
    assert_contains 'the policy could not be met: threads=8000'
    run bind-policy report --job "$job.1" records
    assert_contains 'THE POLICY WOULD GIVE'
}
