#!/usr/bin/env bats
# libbind-mux.so with its writers on other nodes of a wire. The reader is on n1.

load ../helpers
load ../../rigs/wire
load common

setup() {
    need_file "$MUX"
    export WRITER_NODE=n2
}

teardown() {
    stop_wire
}

# between_nodes VARIANT GROUP, once the wire has started.
between_nodes() {
    HFI_SYSFS_PATH=$WIRE/n1/hfi1_0 run mux_tests "$@"
    assert_success
    (($(wire_count carried) > 0))
}

@test "transfers, regions, addresses, teardown and refusals, under ASan" {
    start_wire 2 40
    between_nodes -asan calls
    (($(wire_count sdma) > 0 && $(wire_count tid) > 0))
}

@test "waits end on timeouts and signals and do not spin, under ASan" {
    start_wire 2 40
    between_nodes -asan queues
}

@test "a further stream costs no thread, no descriptor and under 64 KiB, and gives it back" {
    start_wire 2 40
    between_nodes "" costs
}

@test "a writer that stalls, dies or is replaced harms only its own stream, under ASan" {
    start_wire 3 40
    between_nodes -asan remote
    assert_count 1 "libbind-mux: the peer at epid 0x[0-9a-f]+ still owes a closed stream's reads"
}

@test "reads fail with the reason while stalled writers hold all of libpsm2's requests" {
    start_wire 3 40
    between_nodes "" starved
    assert_count 1 "libbind-mux: dead or stalled writers hold all 3 of libpsm2's requests"
}

@test "a stream reopens under PSM2_MULTIRAIL" {
    start_wire 3 4 4
    FAKEHFI_LOG=$BATS_TEST_TMPDIR/contexts between_nodes "" rails
    assert_equal "$(grep -c 'unit=1 .* OK$' "$BATS_TEST_TMPDIR/contexts")" 2
}

@test "8 threads with writers killed at random, under TSan" {
    start_wire 2 40
    # TSan cannot see the hand-written lock that libpsm2's receive thread takes.
    PSM2_RCVTHREAD=0 between_nodes -tsan threads
}

@test "800 streams lose 1% of their packets, while one node is killed and another stalls" {
    start_wire 4 40
    wire loss 10
    between_nodes "" storm
    (($(wire_count lost) > 0))
}
