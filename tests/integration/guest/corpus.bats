# Job scripts as site guides write them.
# guest: -u -T 1200

load differential

setup_file() {
    start_site devices
}

teardown_file() {
    stop_cluster
}

@test "the corpus comes to no harm, and report predicts every mask that auto gives it" {
    local corpus=("$DIFFERENTIAL"/corpus/*.sh)
    assert_unharmed "${#corpus[@]}" "${corpus[@]}"
}
