# Context sharing with libfabric's real OPX provider, on the stand-in driver and its wire. No
# package has OPX, so this runs on request, with a libfabric 2.2 or later that has nothing else:
#
#   OPX_LIBFABRIC=DIRECTORY/libfabric.so.1 tests/run tests/on-request/opx/opx.bats
# shellcheck disable=SC2016 # the tasks' shells expand what is quoted
load ../../integration/helpers
load ../../rigs/wire
load ../../programs/sharers/scenes

LAUNCHER=("$BATS_TEST_DIRNAME/with-units")

setup_file() {
    [[ -f ${OPX_LIBFABRIC-} ]] || fail "set OPX_LIBFABRIC to a libfabric.so.1 that has OPX"
    LD_LIBRARY_PATH=$(dirname "$(realpath "$OPX_LIBFABRIC")")${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LD_LIBRARY_PATH FI_PROVIDER=opx
    start_nodes
}

# all_at_once SRUN_OPTION...: 8 tasks on the 4 contexts of n1.
all_at_once() {
    touch t{0..7}.hold
    start_answerers t{0..7}
    start --nodelist=n1 --ntasks=8 "$@" "${LAUNCHER[@]}" \
        sh -c 'exec "$0" call "t$SLURM_LOCALID"' "$TALK"
    await t{0..7}.busy
    finish 8
    assert_every_slot_was_given
}

@test "without the plugin, the fifth task finds no context" {
    run in_cluster srun --nodelist=n1 --nodes=1 --ntasks=5 --bind-policy=off --kill-on-bad-exit \
        "${LAUNCHER[@]}" sh -c 'exec "$0" call "t$SLURM_LOCALID"' "$TALK"
    assert_failure
    assert_equal "$(grep -c ' OK$' "$FAKEHFI_LOG")" 4
    assert_contains "fi_enable"
}

@test "8 tasks share 4 contexts under fabric=opx" {
    unset FI_PROVIDER
    all_at_once --cpus-per-task=2 --bind-policy=fabric=opx
}

@test "they do so unasked where FI_PROVIDER is opx" {
    all_at_once
}

@test "or a list that has opx" {
    FI_PROVIDER=opx,tcp all_at_once
}

@test "or where Intel MPI's variable names it" {
    unset FI_PROVIDER
    I_MPI_OFI_PROVIDER=opx all_at_once
}

@test "or where nothing is set, and libfabric has only OPX" {
    unset FI_PROVIDER
    all_at_once
}

@test "variables that stop PSM2 from sharing do not stop OPX" {
    PSM2_MULTI_EP=1 PSM2_SHAREDCONTEXTS=0 all_at_once
}

@test "nor do they where no provider is named, though the step is warned about PSM2" {
    unset FI_PROVIDER
    PSM2_MULTI_EP=1 all_at_once --error=errors
    output=$(< errors)
    assert_count 1 'warning: 8 tasks need 8 PSM2 contexts'
    assert_count 1 ''
}

@test "8 tasks on 4 contexts all work though one is late" {
    late_task
}

@test "under share=2 a second step joins the first, and a third takes slot 0 again" {
    second_and_third_steps share=2
}

@test "a sharer closes and opens again, in a new slot since OPX never gives one back" {
    reopening share=4 "$TALK"
    assert_equal "$(slots_given)" "0.0 0.1 0.2 0.3"
}

@test "sharers start, stop and open again at random under traffic" {
    churn share=4
}
