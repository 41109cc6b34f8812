# Masks and pages under cgroup v1. The machine is as in placement.bats, less its third NUMA node.
# guest: -C v1

load ../slurm/steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

@test "cgroup v1: a whole node" {
    whole_node -n2 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "0-7 bind 0 near" "8-15 bind 1 near"
}

@test "cgroup v1: a job beside another" {
    hold -n6 --distribution=block:block
    launch salloc --quiet -n10 srun -n2 "$PAGES"
    assert_success
    assert_count 2 ' near$'
    assert_fields 2 8-11 12-15
}
