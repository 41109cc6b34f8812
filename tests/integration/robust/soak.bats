# Many steps of every kind, with cancellations and a restart of slurmd, under a plugin built with
# ASan and UBSan. SOAK_STEPS sets how many, over the two clusters.
# shellcheck disable=SC2016 # the scripts are for the task's shell

load ../helpers

STEPS=${SOAK_STEPS:-100}
SANITIZED=$BUILD_DIR-sanitize/spank/bind_policy.so

setup_file() {
    # As tests/run builds it.
    "$SOURCE_DIR/tests/build" "$BUILD_DIR-sanitize" -Db_sanitize=address,undefined \
        -Db_lundef=false -Doptimization=1
    make_units 16 16:1
}

teardown() {
    stop_cluster
}

# Slurm's programs leak, so leaks are left to tests/faults.
start_sanitized_cluster() {
    sanitizer=("LD_PRELOAD=$BUILD_DIR/tests/faults/libfork-guard.so:$(cc -print-file-name=libasan.so)"
        "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:log_path=$BATS_TEST_TMPDIR/report"
        "UBSAN_OPTIONS=halt_on_error=1:log_path=$BATS_TEST_TMPDIR/report")
    start_cluster -e "${sanitizer[0]}" -e "${sanitizer[1]}" -e "${sanitizer[2]}" \
        -e "HFI_SYSFS_PATH=$HFI_SYSFS_PATH" "$@"
    echo "required $SANITIZED mpibind mux=$MUX whole-node=omp=pin" > "$CLUSTER_DIR/plugstack.conf"
}

# allocate OPTION... sets job.
allocate() {
    in_cluster env "${sanitizer[@]}" salloc --quiet --no-shell --nodes=2 --exclusive "$@"
    job=$(in_cluster squeue --noheader --format=%i)
}

# run_steps COUNT KIND... goes round the kinds, four steps at a time. A kind is what must come of
# the step, then srun's options.
run_steps() {
    local kinds=("${@:2}")
    yes "$(printf '%s\n' "${kinds[@]}")" | head -n "$1" |
        TIME_LIMIT=800 in_cluster xargs -L 1 -P 4 "$BATS_TEST_DIRNAME/step" "$job" "${sanitizer[@]}"
}

claims() {
    in_cluster find /run/bind-policy -name 'ledger-*' -size +0
}

has_claims() {
    (($(claims | wc -l) == $1))
}

slurmd_has_ended() {
    ! in_cluster ps -o stat= -p "$1" | grep -qv Z
}

slurmd_listens() {
    [[ $(in_cluster ss -Hltn 'sport = 17001') ]]
}

# A step that is running keeps its claim through the restart, and ends well.
restart_slurmd() {
    local slurmd variables gate=$BATS_TEST_TMPDIR/gate
    mkfifo "$gate"
    in_cluster env "${sanitizer[@]}" srun --jobid="$job" --overlap -N1 -n1 -w n1 \
        --bind-policy=fabric=psm2 sh -c 'grep -q libasan /proc/$PPID/maps && cat "$1"' - "$gate" &
    wait_until has_claims 1
    read -r slurmd < "$CLUSTER_DIR/slurmd-n1.pid"
    in_cluster kill "$slurmd"
    wait_until slurmd_has_ended "$slurmd"
    mapfile -t variables < "$CLUSTER_DIR/slurmd.env"
    in_cluster env "${variables[@]}" slurmd -N n1
    wait_until slurmd_listens
    has_claims 1
    timeout 120 tee "$gate" < /dev/null
    wait $!
}

nothing_is_left() {
    [[ -z $(in_cluster squeue --noheader) && -z $(in_cluster find /run -name 'ledger-*') ]]
}

# soak KIND...
soak() {
    run_steps $((STEPS / 4)) "$@"
    wait_until has_claims 0
    restart_slurmd
    run_steps $((STEPS / 2 - STEPS / 4)) "$@"
    in_cluster scancel "$job"
    wait_until nothing_is_left
    assert_equal "$(in_cluster sinfo --noheader --list-reasons)" ""
    assert_equal "$(find "$BATS_TEST_TMPDIR" -name 'report*' -exec cat {} +)" ""
    assert_equal "$(grep -E 'runtime error|Sanitizer' "$CLUSTER_DIR"/*.log)" ""
}

@test "steps that are bound to this machine's CPUs" {
    start_sanitized_cluster
    allocate
    soak 'runs -n2' \
        'runs -n6 --bind-policy=fabric=psm2,share=2' \
        'refused -n2 --bind-policy=endpoints=64' \
        'runs -n3 --bind-policy=compact,mem=bind,verbose' \
        'cancelled -n2 --bind-policy=streams=32' \
        'runs -n2 --cpu-bind=cores --bind-policy=mem=interleave' \
        'runs -n2 --bind-policy=off' \
        'refused -n2 --export=PATH,_SLURM_SPANK_OPTION_bind_policy_bind_policy=gpu=splat' \
        'runs -n2 --mpibind=on,v' \
        'cancelled -n4 --bind-policy=fabric=opx' \
        'runs -n2 --bind-policy=fabric=tcp,avoid=ucx-osc,avoid=xpmem'
}

@test "steps on nodes with GPUs, from a topology file" {
    start_sanitized_cluster -t task/none -e "HWLOC_XMLFILE=$BUILD_DIR/tests/fixtures/small-gpu.xml" \
        -c GresTypes=gpu -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:4" \
        -g "Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random Flags=nvidia_gpu_env"
    allocate --gres=gpu:4
    soak 'runs -n4 --bind-policy=gpu=split,nic=pin,order=gpu' \
        'runs -n4 --gpu-bind=map_gpu:3,0 --bind-policy=fabric=psm2,verbose' \
        'cancelled -n3 --bind-policy=gpu=1,endpoints=2' \
        'refused -n2 --bind-policy=gpu=5' \
        'runs -n3 --bind-policy=threads=2,smt=1,reserve=1:l3,order=cyclic' \
        'refused -n2 --bind-policy=cpus=100' \
        'runs -n2 --bind-policy=gpu=all,bind=numa,numa=1'
}
