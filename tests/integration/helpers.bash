# What the bats files share. Each begins with `load ../helpers`.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; bats sets status and output

bats_require_minimum_version 1.5.0

SOURCE_DIR=$(readlink -f "${BASH_SOURCE[0]%/*}/../..")
BUILD_DIR=$(readlink -f "${BUILD_DIR:-$SOURCE_DIR/build}")
RIGS=$SOURCE_DIR/tests/rigs
PLUGIN=$BUILD_DIR/spank/bind_policy.so
BIND_POLICY=$BUILD_DIR/tools/bind-policy
MUX=$BUILD_DIR/mux/libbind-mux.so
PROGRAMS=$BUILD_DIR/tests/programs
FAKEHFI=$BUILD_DIR/tests/rigs/libfakehfi.so
PATH=$BUILD_DIR/tools:$PATH:/usr/sbin:/sbin

# start_cluster [OPTION...], in setup_file, with the options of tests/rigs/cluster. No plugin is
# loaded without -p "required $PLUGIN".
start_cluster() {
    # bats waits for whatever holds its descriptors.
    CLUSTER_DIR=$("$RIGS/cluster" "$@" start 3>&- 4>&-)
    export CLUSTER_DIR
}

# In teardown_file.
stop_cluster() {
    if [[ -n ${CLUSTER_DIR-} ]]; then
        "$RIGS/cluster" stop "$CLUSTER_DIR"
        unset CLUSTER_DIR
    fi
}

# in_cluster COMMAND...; the status is 124 if it takes more than $TIME_LIMIT seconds.
in_cluster() {
    "$RIGS/cluster" exec "$CLUSTER_DIR" timeout --kill-after=5 "${TIME_LIMIT:-120}" "$@" 3>&- 4>&-
}

# make_units UNIT..., as tests/rigs/make-sysfs takes them. Exports HFI_SYSFS_PATH.
make_units() {
    HFI_SYSFS_PATH=$("$RIGS/make-sysfs" "$(mktemp -d "$BATS_FILE_TMPDIR/units.XXXXXX")" "$@")
    export HFI_SYSFS_PATH
}

# wait_until COMMAND...: for it to succeed, up to $TIME_LIMIT seconds.
wait_until() {
    local deadline=$((SECONDS + ${TIME_LIMIT:-120}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.1
    done
}

# Prints Slurm's release as a number, such as 2205.
slurm_release() {
    slurmd -V | sed -E 's/.* ([0-9]+)\.([0-9]+)\..*/\1\2/'
}

# In setup or a test, as bats 1.8 cannot skip in setup_file.
need_command() {
    command -v "$1" > /dev/null || skip "$1 is not installed"
}

need_file() {
    [[ -e $1 ]] || skip "$1 does not exist"
}

need_root() {
    ((EUID == 0)) || skip "only root can $1"
}

# Fails with a message, and with what the last `run` printed.
fail() {
    printf '%s\n' "$@" "status: ${status-}" "output:" "${output-}" ${stderr:+stderr: "$stderr"} >&2
    return 1
}

assert_status() {
    ((status == $1)) || fail "expected status $1"
}

assert_success() {
    assert_status 0
}

# A command that in_cluster had to end has hung, not failed.
assert_failure() {
    ((status != 0 && status != 124)) || fail "expected a failure"
}

# assert_equal GOT EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected:" "$2" "got:" "$1"
}

assert_output() {
    assert_equal "$output" "$1"
}

assert_contains() {
    [[ $output == *"$1"* ]] || fail "expected the output to hold: $1"
}

refute_contains() {
    [[ $output != *"$1"* ]] || fail "expected the output not to hold: $1"
}

# assert_count N PATTERN: that many lines of the output match the extended regular expression.
assert_count() {
    local count
    count=$(grep -cE -- "$2" <<< "$output") || true
    [[ $count == "$1" ]] || fail "expected $1 lines to match '$2', not $count"
}
