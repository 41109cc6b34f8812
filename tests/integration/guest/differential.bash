# The cluster of tests/differential/site, where core N is CPUs 2N and 2N+1.
# shellcheck disable=SC2034 # the tests use the variables

load ../slurm/steps

DIFFERENTIAL=$SOURCE_DIR/tests/differential
TIME_LIMIT=900
export PYTHONDONTWRITEBYTECODE=1

# start_site KIND [OPTION...]
start_site() {
    CLUSTER_DIR=$(BUILD_DIR=$BUILD_DIR "$DIFFERENTIAL/site" "$@" start 3>&- 4>&-)
    export CLUSTER_DIR
}

# assert_unharmed COUNT ARGUMENT...: with these arguments, `compare` passes that many scripts.
assert_unharmed() {
    run in_cluster "$DIFFERENTIAL/compare" "${@:2}"
    assert_success
    assert_count "$1" ': unharmed$'
}
