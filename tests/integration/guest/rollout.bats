# The output that docs/rollout.md shows is what these three jobs leave.
# guest: -u
# shellcheck disable=SC2016 # backquotes are Markdown's

load differential

setup_file() {
    start_site devices
}

teardown_file() {
    stop_cluster
}

@test "report prints what the rollout guide shows" {
    local program line shown
    cd "$BATS_TEST_TMPDIR"
    configure default=safe record=log
    for program in solver train pool; do
        ln -s "$WHERE" "$program"
    done
    in_cluster salloc --quiet --exclusive srun -n4 ./solver
    in_cluster srun -n4 -c4 --gpus-per-task=1 ./train
    in_cluster srun -c4 ./pool
    run bind-policy report "$CLUSTER_DIR/slurmd-n1.log"
    assert_success
    mapfile -t shown < <(sed -n '/^```console/,/^```$/p' "$SOURCE_DIR/docs/rollout.md" |
        grep -vE '```|\$ |\.\.\.|^$')
    ((${#shown[@]} > 0)) || fail "the guide shows no output"
    for line in "${shown[@]}"; do
        assert_contains "$line"
    done
}
