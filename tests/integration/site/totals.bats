# The total that tests/run and .ci/run end with must miss no failure.

load ../helpers

# total_of COMMAND...: runs it as a job.
total_of() {
    # shellcheck disable=SC2016 # for the inner shell
    run bash -euc 'source "$0"; job_slots=1; start_job name "$@"; finish_jobs' \
        "$SOURCE_DIR/tests/jobs.bash" "$@"
}

assert_total() {
    assert_equal "${lines[-1]}" "$1 passed, $2 failed"
    assert_status $(($2 > 0))
}

@test "TAP is counted, and a failure is shown" {
    total_of printf 'ok 1 first\nnot ok 2 second\n# why\nok 3 third\n'
    assert_total 2 1
    assert_contains '# why'
}

@test "a job's own total is added" {
    total_of echo '7 passed, 2 failed'
    assert_total 7 2
}

@test "a job that dies part of the way has failed" {
    total_of bash -c 'echo ok 1 first; exit 1'
    assert_total 1 1
}

@test "a job stops at its first failing command" {
    total_of eval 'false; true'
    assert_total 0 1
}

@test "a skip fails in CI alone" {
    CI='' total_of echo 'ok 1 first # skip no hardware'
    assert_total 0 0
    assert_contains 'no hardware'
    CI=true total_of echo 'ok 1 first # skip no hardware'
    assert_total 0 1
}
