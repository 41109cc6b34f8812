# bind-policy doctor

load ../helpers

setup() {
    STATE=$BATS_TEST_TMPDIR/state
    mkdir -m 755 "$STATE"
    touch "$STATE/ledger.lock"
}

doctor() {
    run "$RIGS/isolate" env LD_PRELOAD="$FAKEHFI" bind-policy doctor --state "$STATE" "$@"
}

# doctor_with_claim TEXT: a live claim is a file with a write lock on it.
doctor_with_claim() {
    printf '%b' "$1" > "$STATE/ledger-test"
    chmod 644 "$STATE/ledger-test"
    run python3 -c 'import fcntl, subprocess, sys
claim = open(sys.argv[1], "r+")
fcntl.lockf(claim, fcntl.LOCK_EX)
sys.exit(subprocess.call(sys.argv[2:]))' "$STATE/ledger-test" bind-policy doctor --state "$STATE"
}

@test "a sound node passes, with its units, libraries and plugin listed" {
    make_units 4 40
    doctor --plugin "$PLUGIN"
    assert_success
    assert_contains 'hfi1_1: active, 40 contexts, 40 free, 0 promised'
    assert_count 1 '^libpsm2: version 2\.[0-9]+, /'
    assert_count 1 '^  providers usable:.* psm2( |$)'
    assert_contains 'slurmd is of that release'
    assert_count 0 'FAULT|note:'
}

@test "a unit with no link or no LID is a fault" {
    make_units 4 4:0:down 4:0:nolid
    doctor
    assert_status 1
    assert_count 2 '^hfi1_[12]: down'
    assert_count 2 'FAULT: it has no link or no LID'
}

@test "a unit whose link is on port 2 is sound, and has that port's contexts" {
    make_units 8:0:port2
    echo 5 > "$HFI_SYSFS_PATH/ports/2/num_freectxts"
    run bind-policy doctor --state "$STATE"
    assert_success
    assert_contains 'hfi1_0: active, 8 contexts, 5 free'
    run bind-policy plan --json -n 10
    assert_count 10 '"FI_OPX_ENDPOINTS_PER_HFI_CONTEXT": "2"'
}

@test "the holders of claims are named" {
    make_units 4
    echo 1 > "$HFI_SYSFS_PATH/nfreectxts"
    doctor_with_claim 'claim 1 0 7 0 1 12.3\nplace 0 0 0 2 0\n'
    assert_success
    assert_contains 'hfi1_0: active, 4 contexts, 1 free, 2 promised'
    assert_contains 'step 12.3 of root (uid 0) has a place in 2 contexts'
    assert_contains 'processes with no claim hold at least 1'
}

@test "a ledger that is overdrawn, damaged or open to all is a fault" {
    make_units 4
    doctor_with_claim 'claim 1 0 7 0 1 12.3\nplace 0 0 0 5 0\n'
    assert_status 1
    assert_contains 'more is promised than it has'
    doctor_with_claim 'claim 1 0'
    assert_status 1
    assert_contains 'ledger-test is not counted: it is damaged'
    chmod 777 "$STATE"
    doctor
    assert_status 1
    assert_contains 'chmod it to 755'
}

@test "a place that holds no ledger is pointed out" {
    make_units 4
    rm "$STATE/ledger.lock"
    doctor
    assert_success
    assert_contains 'no step has used it'
    mkdir "$STATE/ledger.lock"
    doctor
    assert_status 1
    assert_contains 'ledger.lock in it is not a plain file'
    STATE=$HFI_SYSFS_PATH/nctxts doctor
    assert_status 1
    assert_contains 'it is not a directory'
    refute_contains remove
}

@test "a ledger that belongs to a user is a fault" {
    need_root "give a directory away"
    chown nobody "$STATE"
    doctor
    assert_status 1
    assert_contains 'chown it to root'
}

@test "a plugin for another release, or none at the given path, is a fault" {
    printf '#!/bin/sh\necho slurm 19.05.1\n' | install /dev/stdin "$BATS_TEST_TMPDIR/slurmd"
    PATH=$BATS_TEST_TMPDIR:$PATH doctor --plugin "$PLUGIN"
    assert_status 1
    assert_contains 'slurmd is release 19.05 and will not load it'
    doctor --plugin "$STATE/missing.so"
    assert_status 1
    doctor --plugin "$BATS_TEST_TMPDIR/slurmd"
    assert_status 1
    assert_contains 'install the plugin again'
}

# plugstack LINE...: they are in a file that plugstack.conf includes, as on Debian.
plugstack() {
    export SLURM_CONF=$BATS_TEST_TMPDIR/slurm.conf
    printf '%s\n' "# optional $PLUGIN" 'optional other.so x' 'include *.d' > "${SLURM_CONF%/*}/plugstack.conf"
    printf '%s\n' "$@" > "${SLURM_CONF%/*}/ours.d"
    run "$RIGS/isolate" env SLURMD_NODENAME=n7 bind-policy doctor
}

@test "the plugin and its state are found through plugstack.conf" {
    plugstack "optional $PLUGIN default=safe whole-node=auto record=$STATE/records state=$STATE mux=$MUX # why"
    assert_success
    assert_contains "ours.d:1: optional $PLUGIN default=safe"
    assert_contains "ledger: $STATE/n7"
    assert_contains "plugin: $PLUGIN"
    plugstack
    assert_success
    assert_contains 'no line there loads the plugin'
    doctor --plugstack "${SLURM_CONF%/*}/plugstack.conf"
    assert_status 1
}

@test "a line that would not work as meant is a fault" {
    while IFS='|' read -r line message; do
        plugstack "$(printf '%b' "$line")"
        assert_status 1
        assert_count 1 "FAULT: .*$message"
    done << END
optional $PLUGIN default=sfae|'default=sfae' is wrong
optional $PLUGIN record=$STATE/missing/records|directory of record= does not exist
optional $PLUGIN record=$STATE|not a plain file
optional $PLUGIN mux=/missing|file of mux= cannot be read
optional $PLUGIN command=/missing|file of command= cannot be read
optional /missing/bind_policy.so|no such file
optional $PLUGIN\nrequired bind_policy.so|a second time
$PLUGIN default=safe|Slurm ignores this line
include plugstack.conf|includes itself
END
}
