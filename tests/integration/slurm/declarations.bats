# Finding the step's CPUs with no cgroup to show them, however slurm.conf declares the node.

load steps

teardown() {
    stop_cluster
}

declare_node() {
    start_pretend_cluster -s "$1"
    configure default=verbose
}

@test "as it is: Slurm numbers cores, and -c counts threads" {
    declare_node "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
    hold -n4 --distribution=block:block
    launch salloc --quiet -n4 --distribution=block:block \
        srun -n2 --distribution=block true
    assert_planned 2,10 3,11
    release_jobs

    whole_node -n1 -c4 --bind-policy=auto "$WHERE" OMP_NUM_THREADS
    assert_fields 4 4
    whole_node -n1 -c2 --bind-policy=auto --hint=nomultithread true
    assert_said 1 ': 0 +[0-7][-,][0-7] +2 CPUs +2 '
}

@test "with a CPU for each core: Slurm numbers cores, and -c counts them" {
    declare_node "CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
    hold -n2 --distribution=block:block
    launch salloc --quiet -n2 --distribution=block:block \
        srun -n1 -c2 --bind-policy=auto --distribution=block true
    assert_planned 2-3
}

@test "with a core for each thread: Slurm numbers threads" {
    declare_node "Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"
    hold -n2 --distribution=block:block
    launch salloc --quiet -n4 --distribution=block:block \
        srun -n2 --distribution=block true
    assert_planned 1,9 2,10
}

@test "without its threads: the masks stay Slurm's, with a warning" {
    declare_node "Sockets=2 CoresPerSocket=4 ThreadsPerCore=1"
    launch srun -n2 true
    assert_success
    assert_said 1 'as launched'
    assert_said 1 "warning: the tasks keep Slurm's masks"
}

@test "with specialised cores: they are left out, and the rest is the whole node" {
    declare_node "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 CoreSpecCount=2"
    configure default=off whole-node=verbose,smt=1
    whole_node -n2 true
    assert_planned 0-2 4-6
}

# As on a node that was booted with nosmt. Only the cluster sees the file that says so.
@test "without CPUs that were never online: a policy has all the step's, whatever Slurm's masks" {
    (($(hwloc-calc --number-of core all) > 1)) || skip "one core cannot show a binding"
    start_cluster -n 1 -p "required $PLUGIN"
    echo 0-8191 > "$BATS_TEST_TMPDIR/present"
    in_cluster mount --no-mtab --bind "$BATS_TEST_TMPDIR/present" /sys/devices/system/cpu/present
    whole_node -n1 --threads-per-core=1 --bind-policy=threads=2 "$WHERE" OMP_NUM_THREADS
    assert_fields 4 2
    assert_silent
}
