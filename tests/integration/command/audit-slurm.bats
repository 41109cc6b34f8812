#!/usr/bin/env bats
# bind-policy audit --job, on three nodes of a real Slurm.
# shellcheck disable=SC2016 # the tasks expand these
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load ../slurm/steps
load audit

setup_file() {
    start_cluster -n 3 -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

teardown() {
    release_jobs
}

# start_job: holds every node, as job $job.
start_job() {
    hold --nodes=3 --exclusive
    job=$(in_cluster squeue --noheader --format=%A)
}

@test "--job reaches each node through srun, and folds those that are alike" {
    start_job
    start 3 in_cluster srun --quiet --jobid="$job" --ntasks=3 --nodes=3 --bind-policy=off sh -c \
        'OMP_NUM_THREADS=$((SLURM_NODEID == 1 ? 2 : 1)) exec taskset -c "$@"' sh "$A" "$WORK" -h 40 ready

    # As from inside another job.
    run in_cluster env SLURM_JOB_ID=999 SLURM_NTASKS=7 SLURM_CPUS_PER_TASK=99 \
        bind-policy audit --sample 0.2 --job "$job" --svg job.svg
    assert_status 1
    assert_count 1 "^n1,n3, step $job.0: 1 task .* the first node is shown"
    assert_count 1 "^n2, step $job.0: 1 task"
    assert_count 1 "^threads-exceed-cpus: n2, step $job.0, task 1$"
    assert_count 0 '^srun:'
    grep -q '</svg>' job.svg

    run in_cluster bind-policy audit --sample 0.2 --job "$job.0" --json --threads
    assert_equal "$(jq -c '[.nodes[] | .node, (.steps[].tasks[].each_thread | length)]' <<< "$output")" \
        '["n1",41,"n2",42,"n3",41]'
    run in_cluster bind-policy audit --sample 0.1 --job "$job.batch" --here
    assert_success
    assert_output 'no tasks are running'
}

@test "a job of an array goes by the name that squeue prints" {
    job=$(in_cluster sbatch --parsable --array=3-4 --output=/dev/null --wrap='echo $$ >> ready; exec sleep 600')
    wait_until are_ready 2
    own=$(in_cluster squeue --noheader --format=%A --jobs="${job}_3")
    ((own != job))
    run in_cluster bind-policy audit --json --sample 0.1 --job "${job}_3.batch"
    assert_json '.step, .tasks[].program' "[\"$own.batch\",\"sleep\"]"
    run in_cluster bind-policy audit --job "${job}_5"
    assert_status 2
    assert_contains "job ${job}_5 is not running"
}

@test "a heterogeneous job is audited whole, or by component" {
    local task=(sh -c 'echo $$ >> ready; exec sleep 600')
    job=$(in_cluster sbatch --parsable --output=/dev/null --exclusive -N1 : --exclusive -N2 \
        --wrap="srun ${task[*]@Q} : ${task[*]@Q}")
    wait_until are_ready 3
    for asked in "$job.0=0,1,2" "$job+0.0=0" "$job+1=1,2" "$((job + 1))=1,2"; do
        run --separate-stderr in_cluster bind-policy audit --json --sample 0.1 --job "${asked%=*}"
        assert_success
        assert_json '.tasks[].task' "[${asked#*=}]"
    done
    run in_cluster bind-policy audit --job "$job+2"
    assert_status 2
    assert_contains "job $job+2 is not running"
}

@test "a job that is not running, or not the caller's, is refused with the way round" {
    start_job
    in_cluster sbatch --quiet --output=/dev/null --wrap=true
    run in_cluster bind-policy audit --job $((job + 1))
    assert_status 2
    assert_contains 'is PENDING, not running'
    run in_cluster bind-policy audit --job 9999
    assert_status 2
    assert_contains "'bind-policy report --job 9999' explains"
    echo NoSuchKey=1 > "$BATS_TEST_TMPDIR/slurm.conf"
    run in_cluster env SLURM_CONF="$BATS_TEST_TMPDIR/slurm.conf" bind-policy audit --job "$job"
    assert_status 2
    assert_contains "job $job cannot be found, for the reason that squeue gives"
    run in_cluster bind-policy audit --sample 0.1 --job "$job.7"
    assert_status 2
    assert_contains "step $job.7 is not running"

    need_root "become another user"
    run in_cluster sh -c 'exec setpriv --reuid=nobody /proc/self/fd/5 audit --job "$1" 5< "$0"' "$BIND_POLICY" "$job"
    assert_status 2
    assert_contains "use 'sudo -u root'"
}
