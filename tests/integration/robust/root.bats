# The claims of docs/security.md, with root's slurmd and an ordinary user's jobs.
# shellcheck disable=SC2016 # the scripts are for the task's shell

load ../helpers

NOBODY=65534
AS_USER=(setpriv --reuid="$NOBODY" --regid="$NOBODY" --clear-groups env --chdir=/)
STATE=/run/bind-policy/n1
OPTION=_SLURM_SPANK_OPTION_bind_policy_bind_policy

setup_file() {
    ((EUID == 0)) || return 0
    # The user can reach neither the build nor the files of bats.
    start_cluster -n 1 -e HFI_SYSFS_PATH=/run/units/hfi1_0
    in_cluster "$RIGS/make-sysfs" /run/units 8
    install -m 755 "$PLUGIN" "$CLUSTER_DIR"
    configure
}

setup() {
    need_root "run a job as another user"
}

teardown_file() {
    stop_cluster
}

configure() {
    echo "required $CLUSTER_DIR/bind_policy.so mpibind mux=$MUX $*" > "$CLUSTER_DIR/plugstack.conf"
}

is_traced() {
    ! grep -qx 'TracerPid:.0' <(in_cluster cat "/proc/$1/status")
}

steps_have_ended() {
    ! in_cluster pgrep slurmstepd > /dev/null
}

# trace COMMAND... runs it as the user, and follows slurmd and all that it starts. A process's calls
# go to $root_side until it gives up root for good, and to $user_side from then on.
trace() {
    local slurmd calls=$BATS_TEST_TMPDIR/calls
    need_command strace
    read -r slurmd < "$CLUSTER_DIR/slurmd-n1.pid"
    rm -f "$calls".*
    in_cluster sh -c 'echo $$ > "$1-pid"; exec strace -I1 -qq -ff -o "$1" -e "$2" -p "$3"' - \
        "$calls" trace=%file,%creds,connect "$slurmd" &
    wait_until is_traced "$slurmd"
    run in_cluster "${AS_USER[@]}" "$@"
    wait_until steps_have_ended
    in_cluster kill -INT "$(< "$calls-pid")"
    wait $! || true
    root_side=$BATS_TEST_TMPDIR/root user_side=$BATS_TEST_TMPDIR/user
    awk -v root="$root_side" -v user="$user_side" -v uid="$NOBODY" '
        FNR == 1 { side = root }
        { print > side }
        $0 ~ "^set(re|res)?uid\\(" uid ".* = 0$" { side = user }' "$calls".*
}

# Prints a value for --export that points each variable that we, hwloc or the loader read at /bait.
bait() {
    local name
    printf LANG=C
    for name in HOME PATH LD_PRELOAD LD_LIBRARY_PATH HFI_SYSFS_PATH HWLOC_XMLFILE HWLOC_FSROOT \
        HWLOC_PLUGINS_PATH HWLOC_CPUID_PATH FI_PROVIDER_PATH SLURMD_NODENAME "$@"; do
        printf ',%s=/bait/%s' "$name" "$name"
    done
}

assert_no_bait() {
    assert_equal "$(grep bait "$root_side")" ""
}

@test "no variable of a job's makes the root side touch a path" {
    local more
    for more in OMPI_MCA_mca_base_param_files OPAL_PREFIX LIBBIND_SET; do
        in_cluster rm -f "$STATE/node"
        trace srun --export="$(bait "$more")" --bind-policy=streams=2,avoid=ucx-osc,verbose /bin/true
        assert_success
        assert_no_bait
        # The trace does show discovery, and the task reading Open MPI's files.
        grep -q '"node.new"' "$root_side"
        grep -q 'open.*"/bait/\(HOME\|OMPI\)' "$user_side"
    done
}

@test "nor does a path in a policy, in mpibind's variable or under log-only" {
    trace srun --export="ALL,$OPTION=cpus=/bait/policy" /bin/true
    assert_contains "/bait/policy"
    assert_no_bait
    trace srun --export=ALL,MPIBIND_RESTRICT=/bait/restrict --mpibind=on /bin/true
    assert_contains "not a file"
    assert_no_bait
    configure log-only
    trace srun --export="$(bait)" --bind-policy=fabric=tcp /bin/true
    configure
    assert_contains log-only
    assert_no_bait
}

@test "the root side starts no program, loads no fabric library and changes only its own files" {
    in_cluster rm -rf /run/bind-policy
    trace srun --bind-policy=streams=2 /usr/bin/printenv LD_PRELOAD
    assert_contains libbind-mux.so
    assert_equal "$(grep ^execve "$root_side" | grep -v slurmstepd)" ""
    assert_equal "$(grep -E 'open.*(libbind-mux|libfabric|libpsm2|/dev/hfi)' "$root_side")" ""

    # Names without a directory are relative to the state's.
    local ours='node|ledger|(claim|found|holders)-'
    run grep -E '^(mkdir|rename|unlink|chmod|(sym)?link)|O_(CREAT|WRONLY|RDWR)' "$root_side"
    assert_contains "$STATE/ledger-"
    assert_equal "$(grep -vE "\"($CLUSTER_DIR/|/run\"|/run/bind-policy|/dev/null|/proc/|$ours)" \
        <<< "$output")" ""
}

@test "a task inherits no descriptor of the state, and can read it but not change or lock it" {
    run in_cluster "${AS_USER[@]}" srun --bind-policy=fabric=psm2 sh -c '
        ls -l /proc/$$/fd | grep -c bind-policy
        cat "$1"/ledger-* | grep -c ^claim
        find "${1%/*}" -writable -o ! -user root -o -name "*.lock" -readable | wc -l' \
        - "$STATE"
    assert_output $'0\n1\n0'
}

@test "a state directory that a user owns is neither read nor written" {
    local own=$CLUSTER_DIR/owned
    install -d -o "$NOBODY" "$own" "$own/n1"
    configure "state=$own" whole-node=compact
    run in_cluster "${AS_USER[@]}" srun --bind-policy=fabric=psm2 /bin/true
    configure
    assert_success
    assert_contains "must belong to uid 0"
    assert_equal "$(ls "$own/n1")" ""
}

# peak_kib POLICY VARIABLE... prints the most memory that slurmstepd has had when the task runs.
peak_kib() {
    in_cluster "${AS_USER[@]}" "${@:2}" srun --bind-policy="$1" \
        sh -c 'sed -n "s/^VmHWM:\s*\([0-9]*\).*/\1/p" /proc/$PPID/status' 2> /dev/null
}

@test "huge variables cost the root side one copy of the environment" {
    local name list variables=() without with
    list=$(printf '0-8191,%.0s' {1..17000})0
    for name in MPIBIND_RESTRICT CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK \
        SLURM_STEP_GPUS OMP_NUM_THREADS OMPI_MCA_osc PSM2_MULTIRAIL_MAP HFI_UNIT PSM2_DEVICES; do
        variables+=("$name=$list")
    done
    without=$(peak_kib off "${variables[@]}")
    with=$(peak_kib fabric=psm2,avoid=ucx-osc,verbose "${variables[@]}" "LIBBIND_SET=$list")
    echo "slurmstepd: $without KiB under off, $with KiB with a plan"
    ((without > 0 && with > 0 && with - without < 8192))
}

@test "a huge policy that goes round srun is refused in a line" {
    run in_cluster "${AS_USER[@]}" "$OPTION=$(printf 'auto,%.0s' {1..25000})" srun /bin/true
    assert_failure
    assert_contains 4096
    ((${#output} < 1000))
    assert_equal "$(in_cluster sinfo --noheader --list-reasons)" ""
}
