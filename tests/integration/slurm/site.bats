# What a site can set in plugstack.conf, mpibind's options included.

load steps

setup_file() {
    start_pretend_cluster -c "PartitionName=debug Nodes=ALL" \
        -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
}

teardown_file() {
    stop_cluster
}

setup() {
    THREADS=("$WHERE" OMP_NUM_THREADS)
}

@test "under default=off only a job that asks is planned" {
    configure default=off
    whole_node -n2 "${THREADS[@]}"
    assert_fields 4 - -
    assert_silent
    whole_node -n2 --bind-policy=threads=3 "${THREADS[@]}"
    assert_fields 4 3 3
}

@test "a job's words override the site's one by one" {
    configure default=threads=2,smt=1,verbose
    whole_node -n2 --bind-policy=threads=1 true
    assert_planned 0 4
}

@test "a partition has a default of its own" {
    configure default=off default.debug=threads=1
    launch srun -n2 "${THREADS[@]}"
    assert_fields 4 - -
    launch salloc --quiet --partition=debug -n2 srun --export=NONE -n2 "${THREADS[@]}"
    assert_fields 4 1 1
}

@test "so have jobs that hold a whole node" {
    configure default=off whole-node=threads=1
    launch salloc --quiet -n14 srun -n2 "${THREADS[@]}"
    assert_fields 4 - -
    whole_node -n2 --exact "${THREADS[@]}"
    assert_fields 4 1 1
}

@test "reserved cores cannot be taken back" {
    configure reserve=1:socket default=verbose,smt=1
    whole_node -n2 --bind-policy=reserve=0 true
    assert_planned 1-3 5-7
    whole_node -n1 --bind-policy=cpus=0 true
    assert_failure
}

@test "log-only logs the plan, and changes and refuses nothing" {
    configure log-only default=threads=3
    whole_node -n2 "${THREADS[@]}"
    assert_fields 4 - -
    assert_silent
    whole_node -n2 --bind-policy=threads=9 "${THREADS[@]}"
    assert_fields 4 - -
    assert_said 1 'log-only'
    run cat "$CLUSTER_DIR/slurmd-n1.log"
    assert_count 1 'log-only: .*policy auto,threads=3'
    assert_count 1 'log-only: no plan: threads=9'
}

@test "a mistake is reported, and stops no job" {
    local mistake
    for mistake in defualt=off default=thraeds=2 reserve=many; do
        configure "$mistake"
        whole_node -n2 "${THREADS[@]}"
        assert_fields 4 - -
        assert_said 1 "plugstack.conf.*'$mistake'"
    done
    whole_node -n1 --bind-policy=threads=2 "${THREADS[@]}"
    assert_fields 4 2
}

@test "state= holds a directory for each node" {
    configure "state=$BATS_TEST_TMPDIR/state" whole-node=auto
    SLURMD_NODENAME=../elsewhere whole_node -n1 true
    assert_success
    assert_equal "$(cd "$BATS_TEST_TMPDIR" && echo state/* elsewhere*)" "state/n1 elsewhere*"
}

@test "--mpibind exists only where the site asks for it" {
    configure default=verbose,smt=1,threads=1
    launch srun --mpibind=on true
    assert_failure
    MPIBIND_RESTRICT=5 whole_node -n2 true
    assert_planned 0 4
}

@test "--mpibind turns the plugin on and off" {
    configure mpibind default=off
    whole_node -n2 --mpibind=on,smt:2,greedy:1,v "${THREADS[@]}"
    assert_fields 4 8 8
    assert_said 1 'policy auto,smt=2,gpu=split,verbose'
    configure mpibind
    whole_node -n2 --mpibind=off "${THREADS[@]}"
    assert_fields 4 - -
    whole_node -n2 --mpibind=smt:2 --bind-policy=smt=1 "${THREADS[@]}"
    assert_fields 4 4 4
    launch srun --mpibind=smt:x true
    assert_failure
    assert_said 1 'bind-policy: --mpibind takes'
}

@test "a bare --mpibind is on, from srun or from the job, and an empty MPIBIND_RESTRICT is none" {
    configure mpibind default=off
    MPIBIND_RESTRICT='' whole_node -n2 --mpibind "${THREADS[@]}"
    assert_fields 4 4 4
    launch salloc --quiet --exclusive --mpibind srun -n2 "${THREADS[@]}"
    assert_fields 4 4 4
}

@test "MPIBIND_RESTRICT narrows a step, and turns nothing on" {
    configure mpibind default=verbose,smt=1,threads=1
    MPIBIND_RESTRICT=2-3 whole_node -n2 true
    assert_planned 2 3
    MPIBIND_RESTRICT=1 MPIBIND_RESTRICT_TYPE=mem whole_node -n2 true
    assert_planned 4 5
    configure mpibind default=off
    MPIBIND_RESTRICT=2-3 whole_node -n2 "${THREADS[@]}"
    assert_fields 4 - -
}

@test "MPIBIND_RESTRICT is never opened as a file" {
    configure mpibind
    # Opening it would block.
    mkfifo "$BATS_TEST_TMPDIR/cpus"
    MPIBIND_RESTRICT=$BATS_TEST_TMPDIR/cpus whole_node -n1 true
    assert_success
    assert_said 1 'warning: .*MPIBIND_RESTRICT must be a list'
}
