# Launches while slurmctld does not answer. srun's prolog runs once the step exists, and before the
# nodes hear of it.

load steps

teardown() {
    stop_cluster
}

# signal_controller SIGNAL prints the path of a script that sends it.
signal_controller() {
    printf '#!/bin/sh\nkill -%s %s\n' "$1" "$(< "$CLUSTER_DIR/slurmctld.pid")" |
        install /dev/stdin "$BATS_TEST_TMPDIR/$1"
    echo "$BATS_TEST_TMPDIR/$1"
}

@test "a launch does not wait for it" {
    local site
    start_pretend_cluster -c MessageTimeout=100 -s "Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"
    for site in default=off 'log-only whole-node=auto' 'default=safe whole-node=auto'; do
        configure "$site" "state=$(mktemp -d "$BATS_TEST_TMPDIR/state.XXXXXX")"
        TIME_LIMIT=80 launch srun -n1 --prolog="$(signal_controller STOP)" "$(signal_controller CONT)"
        assert_success
    done
}

@test "a step that is refused meanwhile ends on its other nodes once slurmctld is back" {
    local step
    start_cluster -p "required $PLUGIN" -c MessageTimeout=10
    in_cluster salloc --quiet -N2 --exclusive srun -n3 --distribution=arbitrary --nodelist=n1,n1,n2 \
        --prolog="$(signal_controller TERM)" --bind-policy="threads=$(hwloc-calc --number-of core all)" \
        sleep 600 3>&- 4>&- &
    step=$!
    wait_until grep -q 'slurmctld does not answer' "$CLUSTER_DIR/slurmd-n1.log"
    in_cluster slurmctld
    status=0
    wait "$step" || status=$?
    assert_failure
    assert_nodes_up
}
