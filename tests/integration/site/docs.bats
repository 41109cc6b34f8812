#!/usr/bin/env bats
# Every policy and command that the README, the docs and the manuals print. The cluster's nodes are
# imagined ones, large enough for any example, so its steps are planned but not bound.
# shellcheck disable=SC2016 # backquotes are Markdown's

load ../helpers

EXAMPLES=$BATS_TEST_DIRNAME/examples.py
DOCUMENTS=("$SOURCE_DIR"/{*.md,docs/*.md,man/*.scd})

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$EXAMPLES" node > node.xml
    make_units 64
    start_cluster -t task/none -s 'Sockets=2 CoresPerSocket=32 ThreadsPerCore=2 Gres=gpu:4' \
        -p "required $PLUGIN mux=$MUX" -c GresTypes=gpu \
        -g 'Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random Flags=nvidia_gpu_env' \
        -e "HWLOC_XMLFILE=$PWD/node.xml" -e "HFI_SYSFS_PATH=$HFI_SYSFS_PATH"
    export BUILD_DIR OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_rmaps_base_oversubscribe=1
}

teardown_file() {
    stop_cluster
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_TEST_TMPDIR
}

@test "every policy parses" {
    run "$EXAMPLES" policies "${DOCUMENTS[@]}"
    assert_count 0 FAULT
    assert_success
    assert_contains parsed
}

@test "every command runs, or names the test that runs it, or says why none can" {
    TIME_LIMIT=600 run in_cluster "$EXAMPLES" commands "${DOCUMENTS[@]}"
    assert_count 0 FAULT
    assert_success
    assert_contains ': ran'
}

@test "each kind of mistake in a document is caught" {
    printf '%s\n' 'Try `mem=bnid`, `srun --bind-policy=thread=2` or default=auto,of.' > wrong.md
    run "$EXAMPLES" policies wrong.md
    assert_count 3 FAULT

    printf '%b\n' '```sh\nsrun --no-such-option ./app\n```' '```sh\nsrun ./app # fails\n```' \
        '```sh\necho | make\n```' '```text\nsrun ./app\n```' \
        '<!-- tested by: nothing -->\n```sh\nmake\n```' \
        '```console\n$ bind-policy plan --topology pu:1\nno such line\n```' > wrong.md
    run in_cluster "$EXAMPLES" commands wrong.md
    assert_failure
    assert_count 6 FAULT
}
