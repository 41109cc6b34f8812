# Steps under an earlier release's plugin and under this one keep clear of each other. It needs that
# plugin, built for the same Slurm, so it runs on request:
#
#   OLD_PLUGIN=DIRECTORY/bind_policy.so tests/run tests/on-request/upgrade.bats
# shellcheck disable=SC2016,SC2034 # the tasks expand what is quoted; fabric.bash reads UNITS

load ../integration/helpers
load ../integration/fabric/fabric

UNITS=(4)
NEW_PLUGIN=$PLUGIN
PLUGIN=$BATS_FILE_TMPDIR/bind_policy.so

# slurmstepd loads the plugin anew for each step.
install_plugin() {
    ln --symbolic --force "$(realpath "$1")" "$PLUGIN"
}

[[ -e $PLUGIN || ! -d $BATS_FILE_TMPDIR ]] || install_plugin "$NEW_PLUGIN"

# change_plugin FIRST SECOND
change_plugin() {
    install_plugin "$1"
    start_step -n2 --bind-policy=share=3,threads=1 \
        sh -c 'grep -o "/.*/bind_policy.so" /proc/$PPID/maps > first; exec "$@"' - "${HOLD[@]}"
    start_step -n1 --bind-policy=endpoints=2 sh -c 'echo OK unopened; flock --shared gate true'
    await_endpoints 3

    install_plugin "$2"
    run in_cluster srun -n1 --bind-policy=endpoints=2 true
    assert_failure
    assert_contains '1 left of 4 (3 promised to other steps'
    start_step -n4 --bind-policy=share=3 \
        sh -c 'grep -o "/.*/bind_policy.so" /proc/$PPID/maps > second; exec "$@"' - "${HOLD[@]}"
    await_endpoints 7
    assert_count 7 '^OK '
    refute_contains warning
    release_tasks
    assert_equal "$(contexts_used)" 2
    assert_equal "$(cat first second | uniq)" "$(realpath "$1" "$2")"
}

@test "new steps are planned round old ones, and fill their contexts" {
    change_plugin "${OLD_PLUGIN:?}" "$NEW_PLUGIN"
}

@test "so are old steps round new ones, when a site goes back" {
    change_plugin "$NEW_PLUGIN" "${OLD_PLUGIN:?}"
}
