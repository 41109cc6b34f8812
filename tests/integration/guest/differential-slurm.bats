# A short share of the generated job scripts. docs/testing.md has the long run.
# guest: -u -T 1200

load differential

teardown() {
    stop_cluster
}

@test "generated scripts come to no harm under a device cgroup" {
    start_site devices
    assert_unharmed 4 --seeds 2-5
}

@test "generated scripts come to no harm without cgroups, nor do their batch steps" {
    start_site affinity
    assert_unharmed 3 --separate-jobs --seeds 6,8,9
}
