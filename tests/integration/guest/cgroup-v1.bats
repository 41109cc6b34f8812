# Masks and pages under cgroup v1. The machine is as in placement.bats, less its third NUMA node.
# guest: -C v1

load ../slurm/steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

@test "cgroup v1: two jobs that share the node each have their own cores" {
    hold -n6 --distribution=block:block
    launch salloc --quiet -n10 srun -n5 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "6-7 bind 0 near" "8-9 bind 1 near" "10-11 bind 1 near" \
        "12-13 bind 1 near" "14-15 bind 1 near"
    launch srun --jobid=1 -n1 "$PAGES"
    assert_fields 2- "0-5 default 0 near"
}
