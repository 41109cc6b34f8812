# Nodes that are not as Slurm has them, or not as the plugin last saw them. With task/affinity
# alone, only the plugin's reading of Slurm's core numbers keeps a task off another job's CPUs.
# guest: -u

load differential

CPU_SWITCHES=/sys/devices/system/cpu

teardown() {
    stop_cluster
    echo on > "$CPU_SWITCHES/smt/control"
    tee "$CPU_SWITCHES"/cpu[23]/online <<< 1
}

start_unconfined() {
    start_cluster -p "required $PLUGIN" -t task/affinity -c ProctrackType=proctrack/linuxproc \
        -e HWLOC_PLUGINS_PATH=/absent "$@"
}

# hold_halves CPUS starts the jobs named first and second, which have that many of Slurm's CPUs each.
hold_halves() {
    local name
    for name in first second; do
        hold --job-name="$name" -n "$1" --distribution=block:block
    done
    mapfile -t JOBS < <(in_cluster squeue --noheader --sort=j --format=%i)
}

# Prints each CPU of the masks in $output, on a line of its own.
each_cpu() {
    local range
    for range in $(cut -d ' ' -f 3 <<< "$output" | tr , ' '); do
        seq "${range%-*}" "${range#*-}"
    done
}

# assert_within JOB CPUS [OPTION...]: two tasks of that job have no CPU but these, one on each line.
assert_within() {
    launch srun --jobid="${JOBS[$1]}" -n2 --distribution=block "${@:3}" "$WHERE"
    assert_success
    assert_count 2 ' n1 [0-9]'
    if each_cpu | grep -vxF "$2"; then
        fail "those CPUs are not the job's"
    fi
}

# restart DAEMON PID_FILE PORT [ARGUMENT...]
restart() {
    local daemon
    read -r daemon < "$CLUSTER_DIR/$2"
    in_cluster sh -c "kill $daemon; while [ -e /proc/$daemon ]; do sleep 1; done"
    in_cluster "$1" "${@:4}"
    wait_until listens "$3"
}

listens() {
    [[ $(in_cluster ss -Hltn "sport = $1") ]]
}

@test "a core goes offline after slurmd starts, and then SMT is turned off" {
    start_unconfined
    hold_halves 8
    tee "$CPU_SWITCHES"/cpu[23]/online <<< 0
    assert_within 0 "$(seq 0 7)"
    assert_within 1 "$(seq 8 15)"

    tee "$CPU_SWITCHES"/cpu[23]/online <<< 1
    echo off > "$CPU_SWITCHES/smt/control"
    assert_within 0 "$(seq 0 7)"
    assert_within 1 "$(seq 8 15)" --bind-policy=auto
}

@test "the node's line changes, and slurmd restarts before slurmctld" {
    local before="Sockets=2 CoresPerSocket=8 ThreadsPerCore=1"
    start_unconfined -s "$before"
    sed -i "s/$before/CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2/" "$CLUSTER_DIR/slurm.conf"
    restart slurmd slurmd-n1.pid 17001 -N n1
    launch srun -n2 true
    assert_success
    restart slurmctld slurmctld.pid 16817 -c
    hold_halves 4
    assert_within 1 "$(seq 8 15)"
}

# Slurm's own masks say which CPUs are a job's: it gives the first 0,2,4,6,8-11.
@test "a hybrid chip is declared by its number of CPUs alone" {
    local job
    start_unconfined -s CPUs=16 -e "HWLOC_XMLFILE=$BUILD_DIR/tests/fixtures/hybrid.xml"
    hold_halves 8
    for job in 0 1; do
        launch srun --jobid="${JOBS[job]}" -n1 --bind-policy=off "$WHERE"
        assert_success
        assert_within "$job" "$(each_cpu)"
    done
}

# Scripts pick a GPU by SLURM_LOCALID % 4, and Slurm deals tasks round the sockets.
@test "on four sockets, each task of a GPU step stays on the socket that Slurm chose" {
    SOCKETS=4 start_site devices -p "required $PLUGIN"
    launch srun -n8 -c2 --gres=gpu:4 "$WHERE"
    assert_success
    assert_count 8 '^([04] n1 (0-1|2-3)|[15] n1 (4-5|6-7)|[26] n1 (8-9|10-11)|[37] n1 (12-13|14-15))$'
}
