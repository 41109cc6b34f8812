# Masks and pages on a NUMA kernel, with cgroup v2. The machine has two sockets of four cores: core N
# is CPUs 2N and 2N+1, and each socket is a NUMA node. Node 2 is memory alone.
# guest: -m

load ../slurm/steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

setup() {
    configure
}

# assert_as_planned ARGUMENT...: the masks from `pages` are those that `bind-policy plan` gives.
assert_as_planned() {
    local masks
    mapfile -t masks < <(bind-policy plan --json "$@" | jq -r '.tasks[].cpus')
    assert_fields 2 "${masks[@]}"
}

@test "a whole node: masks and pages are as planned, and none is on the memory-only node" {
    whole_node -n4 "$PAGES"
    assert_fields 1- "0 0-3 default 0 near" "1 4-7 default 0 near" \
        "2 8-11 default 1 near" "3 12-15 default 1 near"
    assert_as_planned -n4
}

@test "overcommitted tasks have one CPU each, evenly" {
    whole_node -O -n33 "$WHERE"
    assert_success
    assert_even n1 33 16
}

@test "a task that spans both sockets has pages beside each CPU" {
    whole_node -n1 "$PAGES"
    assert_fields 2- "0-15 default 0,1 near"
    whole_node -n1 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "0-15 bind 0,1 near"
}

@test "mem=bind and mem=interleave place pages as planned" {
    whole_node -n2 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "0-7 bind 0 near" "8-15 bind 1 near"
    whole_node -n2 --bind-policy=mem=interleave "$PAGES"
    assert_fields 2- "0-7 interleave 0,1 far" "8-15 interleave 0,1 far"
}

@test "two jobs that share the node each have their own cores" {
    local first
    hold -n6 --distribution=block:block
    first=$(in_cluster squeue --noheader --format=%i)
    launch salloc --quiet -n10 srun -n5 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "6-7 bind 0 near" "8-9 bind 1 near" "10-11 bind 1 near" \
        "12-13 bind 1 near" "14-15 bind 1 near"
    launch srun --jobid="$first" -n3 "$PAGES"
    release_jobs
    assert_fields 2- "0-1 default 0 near" "2-3 default 0 near" "4-5 default 0 near"
}

@test "an unprivileged user is bound alike" {
    # The build may be where only its owner can go.
    install -m 755 "$PAGES" /tmp/pages
    launch setpriv --reuid=tester --regid=tester --init-groups \
        salloc --quiet --exclusive srun --chdir=/tmp -n2 --bind-policy=mem=bind /tmp/pages
    assert_fields 2- "0-7 bind 0 near" "8-15 bind 1 near"
}

@test "-c and --hint=nomultithread size the masks" {
    whole_node -n2 -c4 "$WHERE" OMP_NUM_THREADS
    assert_fields 3- "0-3 4" "8-11 4"
    whole_node -n2 --hint=nomultithread "$WHERE" OMP_NUM_THREADS
    assert_fields 3- "0,2,4,6 4" "8,10,12,14 4"
}

@test "the user's own binding is kept, and the rest fits round it" {
    whole_node -n2 --mem-bind=map_mem:1,0 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "0-7 bind 1 far" "8-15 bind 0 far"
    whole_node -n2 --cpu-bind=map_cpu:9,1 --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "9 bind 1 near" "1 bind 0 near"
    whole_node -n2 --cpu-bind=threads --bind-policy=mem=bind "$PAGES"
    assert_fields 2- "0 bind 0 near" "8 bind 1 near"
}

@test "--distribution and --ntasks-per-socket leave the masks to Slurm" {
    whole_node -n4 -c2 --distribution=block:cyclic "$WHERE"
    assert_fields 3 0-1 8-9 2-3 10-11
    whole_node -n2 --ntasks-per-socket=2 --distribution=block "$WHERE" SLURM_CPU_BIND_TYPE
    assert_fields 4 sockets,mask_cpu: sockets,mask_cpu:
}

@test "reserved cores stay free under off and under the user's own binding" {
    configure reserve=1:socket
    whole_node -n1 --bind-policy=off "$WHERE"
    assert_fields 3 2-7,10-15
    whole_node -n1 --cpu-bind=mask_cpu:0xf "$WHERE"
    assert_fields 3 2-3
}
