# A task that opens a shared context late, or again, never silences the others on it. libpsm2 and
# libfabric are real, and packets cross the stand-in's wire.
# shellcheck disable=SC2016 # the tasks' shells expand what is quoted
load ../helpers
load ../../rigs/wire
load ../../programs/sharers/scenes

setup_file() {
    # libpsm2 lingers for a second at each close, polling.
    export FI_PROVIDER=psm2 PSM2_CLOSE_GRACE_PERIOD=0
    start_nodes
}

# run_sharer [SRUN_OPTION...] COMMAND...: runs it as the one task of a step that shares.
run_sharer() {
    run in_cluster srun --nodelist=n1 --nodes=1 --ntasks=1 --bind-policy=share=2 "$@"
}

# Leaves a busy sharer in slot 0 of the group that misfit asks for.
start_steady_sharer() {
    export FI_PSM2_UUID=00000000-0000-0000-0000-000000000000
    touch steady.hold
    start_answerers steady
    start_caller --bind-policy=share=2 "steady:$WRAP"
    await steady.busy
}

@test "with no policy, 8 tasks on 4 contexts all work though one is late" {
    late_task
}

@test "under share=2 a second step joins the first, and a third takes the first one's place" {
    second_and_third_steps share=2
}

@test "a sharer closes and opens again, in its own context" {
    reopening share=2 "$TALK"
    assert_equal "$(slots_given)" "0.0 0.1 0.0 0.0"
}

@test "so does one whose libpsm2 came by dlopen" {
    reopening share=2 python3 -c '
import ctypes, sys
arguments = (ctypes.c_char_p * len(sys.argv))(*map(str.encode, sys.argv[1:]))
sys.exit(ctypes.CDLL(sys.argv[1]).main(len(sys.argv) - 1, arguments))' "$TALK.so"
    assert_equal "$(slots_given)" "0.0 0.1 0.0 0.0"
}

@test "so does one that has the multiplexer loaded too" {
    reopening share=2,streams=auto "$TALK"
    assert_equal "$(slots_given)" "0.0 0.1 0.0 0.0"
}

@test "sharers start, stop and open again at random under traffic" {
    churn share=4
}

@test "Open MPI's ranks, which all open before any sends, work as they did" {
    run in_cluster env OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=cm OMPI_MCA_mtl=psm2 \
        OMPI_MCA_btl=self srun --mpi=pmix --nodes=2 --ntasks=7 --distribution=plane=6 \
        "$PROGRAMS/ring"
    assert_success
    assert_equal "$(slots_given | wc -w)" 4
}

@test "slot 1 may get ahead of slot 0 in a new context" {
    run_sharer "$PROGRAMS/sharers/misfit" race
    assert_success
}

@test "a late library with an unknown layout is refused, and the others go on" {
    start_steady_sharer
    run_sharer "$PROGRAMS/sharers/misfit" layout
    assert_failure
    assert_contains "misfit cannot join shared context 3 of hfi1_0: it is already in use"
    finish 1
}

@test "a sharer does not wait for ever on a lock whose holder died" {
    start_steady_sharer
    run_sharer env LD_PRELOAD="$FAKEHFI" "$PROGRAMS/sharers/misfit" lock
    assert_success
    run_sharer "$TALK" call late
    assert_failure
    assert_contains "talk cannot join shared context 3 of hfi1_0: another task was killed"
}

# run_untimely NAME: calls NAME, and exits at the worst moment for libpsm2's receive thread.
run_untimely() {
    run_sharer timeout 60 bash -c 'LD_PRELOAD+=:$0 exec "$@"' \
        "$PROGRAMS/sharers/libuntimely.so" "$TALK" call "$1"
    assert_success
    assert_output untimely
}

# Nobody answers these callers, so only their receive threads see the steady sharer's packets.
@test "a sharer that exits while libpsm2's own thread has the lock leaves the others going" {
    local end
    start_steady_sharer
    for end in exit quick_exit _exit _Exit; do
        UNTIMELY_END=$end run_untimely "$end"
    done
    finish 1
}

@test "so does one that exits while its own thread is halfway through sending" {
    start_steady_sharer
    # This answerer is left without its caller, so what becomes of it does not count.
    in_cluster srun --nodelist=n2 --nodes=1 --ntasks=1 --bind-policy=off "$TALK" answer sender \
        &> /dev/null 3>&- 4>&- &
    touch sender.hold
    UNTIMELY_SEND=1 UNTIMELY_END=_exit PSM2_RCVTHREAD_FREQ=1000:1000 run_untimely sender
    finish 1
}

@test "only a step that shares gets the guard, ahead of the user's libraries" {
    local show=(bash -c 'echo "$LD_PRELOAD $LD_LIBRARY_PATH"')
    LD_PRELOAD=libm.so.6 LD_LIBRARY_PATH=/mine run_sharer "${show[@]}"
    assert_output "libanl.so.1:libm.so.6:$FAKEHFI ${MUX%/*}/share:/mine"
    LD_LIBRARY_PATH='' run_sharer "${show[@]}"
    assert_output "libanl.so.1:$FAKEHFI ${MUX%/*}/share"
    LD_LIBRARY_PATH='' run_sharer --bind-policy=share=2,streams=auto "${show[@]}"
    assert_output "libanl.so.1:$FAKEHFI ${MUX%/*}/auto/share:${MUX%/*}/auto"
    LD_LIBRARY_PATH='' run_sharer --bind-policy=share=1 "${show[@]}"
    assert_output "$FAKEHFI "
}

@test "a task that opens no endpoint gets no thread and no fabric library" {
    run_sharer cat /proc/self/maps /proc/self/status
    assert_contains libbind-share.so
    assert_count 0 'libpsm2|libfabric'
    assert_count 1 '^Threads:\s+1$'
}

@test "a container that lacks the guard prints nothing" {
    local container=(unshare --mount)
    # A Debian tree is a chroot, where root can have no user namespace.
    ((EUID == 0)) || container+=(--map-root-user)
    run_sharer "${container[@]}" sh -c \
        'mount -n -t tmpfs tmpfs "$0" && ! grep libbind-share /proc/self/maps' "${MUX%/*}/share"
    assert_success
    assert_output ""
}

@test "programs that use libanl or AddressSanitizer still run" {
    run_sharer "$PROGRAMS/sharers/resolve"
    assert_success
    assert_output ""
    run_sharer env ASAN_OPTIONS=detect_leaks=0 "$PROGRAMS/sharers/sanitized"
    assert_success
}

@test "the benchmark runs" {
    run "$SOURCE_DIR/tests/bench/guard" 3
    assert_success
    assert_count 1 '^guard [0-9]+ us +without [0-9]+ us +ratio [0-9.]+$'
}
