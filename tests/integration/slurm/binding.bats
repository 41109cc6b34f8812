# Masks and variables on this machine's own CPUs, which two slurmd share.

load steps

setup_file() {
    start_cluster -p "required $PLUGIN"
    CPUS=$(nproc)
    export CPUS
}

teardown_file() {
    stop_cluster
}

setup() {
    ((CPUS > 1)) || skip "one CPU cannot show a binding"
    configure
}

# Prints the tasks that a table from `verbose` covers, one a line.
tasks_in_table() {
    table_rows | awk '{ last = split($1, ends, "-"); for (n = ends[1]; n <= ends[last]; n++) print n }'
}

# assert_unharmed LINES COMMAND...: it prints that many lines, and the same without the plugin.
assert_unharmed() {
    local with_plugin
    configure
    launch "${@:2}"
    assert_count "$1" .
    with_plugin=$output
    : > "$CLUSTER_DIR/plugstack.conf"
    launch "${@:2}"
    assert_fields 1- "$with_plugin"
}

@test "128, 513 and 1,024 tasks each get one CPU, evenly, and verbose loses none" {
    local tasks
    for tasks in 128 513 1024; do
        ((tasks >= CPUS)) || continue
        launch salloc --quiet --nodelist=n1 --exclusive \
            srun --overcommit -n "$tasks" --bind-policy=verbose "$WHERE"
        assert_success
        assert_even n1 "$tasks" "$CPUS"
        assert_equal "$(tasks_in_table)" "$(seq 0 $((tasks - 1)))"
    done
}

@test "a step with unequal task counts is right on both nodes" {
    launch salloc --quiet -N2 --exclusive srun --overcommit -n $((4 * CPUS + 1)) "$WHERE"
    assert_success
    assert_even n1 $((2 * CPUS + 1)) "$CPUS"
    assert_even n2 $((2 * CPUS)) "$CPUS"
    assert_silent
}

@test "off leaves a step as it is without the plugin" {
    local step=(--overcommit -n $((CPUS + 1)) "$WHERE" OMP_NUM_THREADS SLURM_CPU_BIND) stock
    : > "$CLUSTER_DIR/plugstack.conf"
    whole_node "${step[@]}"
    mapfile -t stock < <(cut -d ' ' -f 3- <<< "$output")
    configure
    whole_node --bind-policy=off "${step[@]}"
    assert_fields 3- "${stock[@]}"
    whole_node --cpu-bind=none "${step[@]}"
    assert_fields 3-4 "${stock[@]% *}"
}

@test "Slurm's description of its masks goes when they do" {
    whole_node -n2 "$WHERE" SLURM_CPU_BIND{,_LIST,_TYPE,_VERBOSE} SLURM_BIND_POLICY_NO_CPU_BIND
    assert_fields 4- "- - - - -" "- - - - -"
}

@test "an explicit --cpu-bind is kept, whether typed or exported" {
    whole_node -n2 --cpu-bind=map_cpu:1,0 --bind-policy=auto "$WHERE" SLURM_CPU_BIND_LIST
    assert_fields 3- "1 1,0" "0 1,0"
    SLURM_CPU_BIND=mask_cpu:0x2 whole_node -n2 "$WHERE" OMP_NUM_THREADS
    assert_fields 3- "1 1" "1 1"
}

@test "--ntasks-per-socket and a second level of --distribution leave the masks to Slurm" {
    local option
    for option in --ntasks-per-socket=2 --distribution=block:cyclic; do
        whole_node -n2 "$option" --bind-policy=verbose "$WHERE" SLURM_CPU_BIND_TYPE
        assert_success
        assert_count 2 'mask_cpu:$'
        assert_said 1 "Slurm's because of ${option%=*}"
    done
}

@test "a job whose words cannot choose its CPUs is told why, once" {
    launch salloc --quiet -N2 --exclusive srun -n2 --distribution=block:block \
        --bind-policy=cpus=1 true
    assert_success
    assert_said 1 "warning: the masks are Slurm's because of --distribution"
    whole_node -n2 --distribution=block:block --bind-policy=omp=off true
    assert_success
    assert_silent
}

@test "options that only imply a --cpu-bind are not taken for one" {
    local option
    for option in --cpu-bind=quiet --hint=compute_bound --threads-per-core=1; do
        whole_node -n1 "$option" --bind-policy=cpus=1 "$WHERE"
        assert_fields 3 1
    done
    SLURM_CPU_BIND=quiet whole_node -n1 --threads-per-core=1 --bind-policy=cpus=1 "$WHERE"
    assert_fields 3 1
}

@test "a --mem-bind that names nodes leaves the masks to Slurm, unless the job asks for more" {
    whole_node -n2 --mem-bind=map_mem:0 --bind-policy=verbose true
    assert_success
    assert_said 1 "Slurm's because of --mem-bind"
    whole_node -n1 --mem-bind=map_mem:0 --bind-policy=cpus=1 "$WHERE"
    assert_fields 3 1
}

@test "--mem-bind=local stays as strict as it was when its task moves" {
    need_file /proc/self/numa_maps
    whole_node -n1 --mem-bind=local --bind-policy=cpus=1 grep -m1 -ow bind /proc/self/numa_maps
    assert_fields 1 bind
    whole_node -n1 --mem-bind=prefer,local --bind-policy=cpus=1 \
        grep -m1 -ow prefer /proc/self/numa_maps
    assert_fields 1 prefer
}

@test "a variable that the user set is kept" {
    OMP_NUM_THREADS=7 whole_node -n2 "$WHERE" OMP_NUM_THREADS
    assert_fields 4 7 7
}

@test "a job's policy reaches its steps, and its batch script is told so and left alone" {
    local log=$BATS_TEST_TMPDIR/log
    in_cluster sbatch --quiet --output="$log" --nodelist=n1 --exclusive --bind-policy=cpus=1 \
        --wrap "nproc; srun -n1 $WHERE"
    wait_until no_jobs
    run cat "$log"
    assert_output "$(printf '%s\n' \
        "bind-policy: n1: the policy applies to this job's srun steps, not to the batch script itself" \
        "$CPUS" "0 n1 1")"

    launch salloc --quiet -N1 --exclusive --bind-policy=cpus=1 srun -n1 "$WHERE"
    assert_fields 3 1
}

@test "a batch job that asks only for verbose is told why its script prints no plan" {
    local log=$BATS_TEST_TMPDIR/log
    in_cluster sbatch --quiet --output="$log" --bind-policy=verbose --wrap true
    wait_until no_jobs
    run cat "$log"
    assert_count 1 "applies to this job's srun steps"
}

@test "a Python pool has the CPUs and threads that it has without the plugin" {
    need_command python3
    local pool='
import multiprocessing, os
def seen(_):
    return sorted(os.sched_getaffinity(0)), os.environ.get("OMP_NUM_THREADS")
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(seen, range(2)))'
    assert_unharmed 1 salloc --quiet -N1 --exclusive srun -n1 python3 -c "$pool"
}

@test "mpirun's ranks have the CPUs and threads that they have without the plugin" {
    need_command mpirun.openmpi
    local mpirun=(mpirun.openmpi --allow-run-as-root --mca oob_tcp_if_include lo)
    local rank=("$WHERE" OMPI_COMM_WORLD_RANK OMP_NUM_THREADS)
    export TMPDIR=$BATS_TEST_TMPDIR
    assert_unharmed 2 salloc --quiet --nodelist=n1 --exclusive \
        srun -n1 env -u SLURM_JOBID "${mpirun[@]}" --oversubscribe -n 2 "${rank[@]}"
    # Open MPI 5 cannot start its daemons in this cluster, with or without the plugin.
    if [[ $(mpirun.openmpi --version) == *") 4."* ]]; then
        assert_unharmed 3 salloc --quiet -N2 --exclusive "${mpirun[@]}" -n 3 "${rank[@]}"
    fi
}

@test "a launcher that the site names gets no thread count" {
    whole_node -n2 "$WHERE" OMP_NUM_THREADS
    assert_count 2 ' [0-9]+$'
    configure launchers=dask,where
    whole_node -n2 "$WHERE" OMP_NUM_THREADS
    assert_fields 4 - -
}

@test "a program's own arguments are not taken for --cpu-bind" {
    whole_node -n2 --hint=compute_bound --bind-policy=cpus=1 sh -c "$WHERE" --cpu_offload --cpu-bind=none
    assert_fields 3 1 1
}

@test "--cpu-bind=verbose prints the masks that the tasks really get, too" {
    whole_node -n1 --cpu-bind=verbose --bind-policy=cpus=1 "$WHERE"
    assert_fields 3 1
    assert_said 1 "task 0 has mask 0x2 \(CPUs 1\) in place of Slurm's"
    whole_node -n1 --cpu-bind=verbose "$WHERE"
    assert_said 1 '^cpu-bind'
    assert_silent
}

@test "threads= that Slurm's masks cannot hold is warned of" {
    whole_node -n "$CPUS" --distribution=block:block --bind-policy=threads=8 true
    assert_success
    assert_said 1 'warning: threads=8 puts 8 threads on the 1 CPU'
}

@test "nothing of srun's report to the nodes reaches a task, under any policy" {
    local policy
    for policy in safe auto off; do
        configure "default=$policy"
        whole_node -n2 -c1 env
        assert_success
        refute_contains SLURM_BIND_POLICY
    done
}
