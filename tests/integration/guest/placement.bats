# Masks and pages of an unprivileged user on a NUMA kernel, with cgroup v2. The machine has two
# sockets of four cores: core N is CPUs 2N and 2N+1, and each socket is a NUMA node. Node 2 is memory
# alone.
# guest: -m

load ../slurm/steps

AS_TESTER=(setpriv --reuid=tester --regid=tester --init-groups env --chdir=/tmp)

setup_file() {
    start_cluster -p "required $PLUGIN"
    # The build may be where only its owner can go.
    install -m 755 "$PAGES" "$WHERE" /tmp
    # Commands are slow here, so every step is in this job.
    in_cluster "${AS_TESTER[@]}" salloc --quiet --no-shell --exclusive
}

teardown_file() {
    stop_cluster
}

setup() {
    configure
}

step() {
    launch "${AS_TESTER[@]}" srun --jobid=1 "$@"
}

# assert_as_planned ARGUMENT...: the masks from `pages` are those that `bind-policy plan` gives.
assert_as_planned() {
    local masks
    mapfile -t masks < <(bind-policy plan --json "$@" | jq -r '.tasks[].cpus')
    assert_fields 2 "${masks[@]}"
}

@test "a whole node: masks and pages are as planned, and none is on the memory-only node" {
    step -n4 /tmp/pages
    assert_fields 1- "0 0-3 default 0 near" "1 4-7 default 0 near" \
        "2 8-11 default 1 near" "3 12-15 default 1 near"
    assert_as_planned -n4
}

@test "overcommitted tasks have one CPU each, evenly" {
    step -O -n17 /tmp/where
    assert_success
    assert_even n1 17 16
}

@test "a task that spans both sockets has pages beside each CPU" {
    step -n1 --bind-policy=mem=bind /tmp/pages
    assert_fields 2- "0-15 bind 0,1 near"
}

@test "mem=bind and mem=interleave place pages as planned" {
    step -n2 --bind-policy=mem=bind /tmp/pages
    assert_fields 2- "0-7 bind 0 near" "8-15 bind 1 near"
    step -n2 --bind-policy=mem=interleave /tmp/pages
    assert_fields 2- "0-7 interleave 0,1 far" "8-15 interleave 0,1 far"
}

@test "-c and --hint=nomultithread size the masks" {
    step -n2 -c4 /tmp/where OMP_NUM_THREADS
    assert_fields 3- "0-3 4" "8-11 4"
    step -n2 --hint=nomultithread /tmp/where OMP_NUM_THREADS
    assert_fields 3- "0,2,4,6 4" "8,10,12,14 4"
}

@test "the user's own binding is kept, and the rest fits round it" {
    step -n2 --mem-bind=map_mem:1,0 --bind-policy=mem=bind /tmp/pages
    assert_fields 2- "0-7 bind 1 far" "8-15 bind 0 far"
    step -n2 --cpu-bind=threads --bind-policy=mem=bind /tmp/pages
    assert_fields 2- "0 bind 0 near" "8 bind 1 near"
}

@test "--mem-bind=local follows a task to another socket than Slurm gave it" {
    step -n4 --mem-bind=local /tmp/pages
    assert_fields 2- "0-3 bind 0 near" "4-7 bind 0 near" "8-11 bind 1 near" "12-15 bind 1 near"
}

@test "--distribution leaves the masks to Slurm" {
    step -n4 -c2 --distribution=block:cyclic /tmp/where
    assert_fields 3 0-1 8-9 2-3 10-11
}

@test "reserved cores stay free under off and under the user's own binding" {
    configure reserve=1:socket
    step -n1 --bind-policy=off /tmp/where
    assert_fields 3 2-7,10-15
    step -n1 --cpu-bind=mask_cpu:0xf /tmp/where
    assert_fields 3 2-3
}
