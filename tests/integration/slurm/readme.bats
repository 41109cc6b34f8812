# The README's jobs print what it shows.

# shellcheck disable=SC2154 # launch sets stderr

load steps

setup_file() {
    start_gpu_cluster
    configure default=safe
}

teardown_file() {
    stop_cluster
}

@test "each of the three jobs begins with the lines that the README shows" {
    local example jobs=0
    cd "$BATS_TEST_TMPDIR"
    ln -s /bin/true app
    awk '/^```/ { file = $0 == "```console" ? "job" NR : ""; next } file { print > file }' \
        "$SOURCE_DIR/README.md"
    for example in job*; do
        launch salloc --quiet --exclusive --gres=gpu:4 sh -c "$(sed -n '1s/^\$ //p' "$example")"
        assert_success
        assert_equal "$(head -n $(($(wc -l < "$example") - 1)) <<< "$stderr")" "$(tail -n +2 "$example")"
        jobs=$((jobs + 1))
    done
    assert_equal "$jobs" 3
}
