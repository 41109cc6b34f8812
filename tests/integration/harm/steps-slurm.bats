# Steps that a site's default must leave as Slurm made them.
# shellcheck disable=SC2016 # the scripts are for the job's shell

load stock

setup_file() {
    start_cluster -n 1 -c 'PartitionName=unbound Nodes=ALL CpuBind=none' -c CliFilterPlugins=lua
    cat > "$CLUSTER_DIR/cli_filter.lua" << 'END'
function slurm_cli_setup_defaults(options)
    if os.getenv("SITE_CPU_BIND") then
        options["cpu-bind"] = os.getenv("SITE_CPU_BIND")
    end
    return slurm.SUCCESS
end
function slurm_cli_pre_submit() return slurm.SUCCESS end
function slurm_cli_post_submit() return slurm.SUCCESS end
END
}

teardown_file() {
    stop_cluster
}

setup() {
    need_two_cpus
    cd "$BATS_TEST_TMPDIR" || return
    CPUS=$(nproc)
}

# assert_whole_node N: that many tasks have every CPU and no thread count.
assert_whole_node() {
    assert_count "$1" "^[0-9]+ n1 $(all_cpus) -\$"
}

# torchrun gives each worker one thread only where it finds no OMP_NUM_THREADS.
@test "a launcher behind a shell gets no thread count" {
    as_stock srun -c "$CPUS" bash -c "$WHERE OMP_NUM_THREADS"
    assert_whole_node 1
}

# From 23.11 on, Slurm sets the variable to --external-launcher.
@test "the step that Hydra starts has all the job's CPUs, whatever the job's -c" {
    as_stock salloc --quiet -n "$CPUS" -c1 sh -c \
        'srun -N1 -n1 $HYDRA_LAUNCHER_EXTRA_ARGS "$1" OMP_NUM_THREADS' - "$WHERE"
    assert_whole_node 1
}

# Later releases apply the job's -c to each step, and so give it one CPU themselves.
@test "overlapping steps of one task each have all the job's CPUs" {
    local size=()
    (($(slurm_release) > 2205)) || size=(-c1)
    as_stock salloc --quiet -n "$CPUS" "${size[@]}" sh -c \
        'for i in 1 2 3 4; do srun --overlap -n1 "$1" OMP_NUM_THREADS & done; wait' - "$WHERE"
    assert_whole_node 4
}

@test "a shell under --pty has the whole node" {
    echo "srun -O -n $((CPUS + 1)) --pty bash -c '$WHERE OMP_NUM_THREADS > seen.\$SLURM_PROCID'" > typed
    as_stock salloc --quiet --exclusive sh -c \
        'script --quiet --return --command "sh typed" /dev/null > /dev/null && cat seen.0'
    assert_whole_node 1
}

@test "unequal ranks of --multi-prog have the whole node" {
    printf '%s\n' "0 $WHERE OMP_NUM_THREADS" "* $WHERE OMP_NUM_THREADS" > programs
    as_stock salloc --quiet --exclusive srun -O -n $((CPUS + 1)) --multi-prog ./programs
    assert_whole_node $((CPUS + 1))
}

@test "a binding from the site's cli_filter is obeyed" {
    SITE_CPU_BIND=map_cpu:1,0 as_stock srun --exclusive -n2 "$WHERE"
    assert_fields 3 1 0
}

@test "a partition's CpuBind=none is obeyed" {
    as_stock srun --partition=unbound -n "$CPUS" "$WHERE" OMP_NUM_THREADS
    assert_whole_node "$CPUS"
}
