#!/usr/bin/env bats
# libbind-mux.so over the real libfabric and libpsm2, with no Slurm.

load ../helpers
load common

setup() {
    need_file "$MUX"
    make_units 40
    export FAKEHFI_LOG=$BATS_TEST_TMPDIR/contexts
}

contexts_taken() {
    grep -c 'OK$' "$FAKEHFI_LOG"
}

@test "800 endpoints take one context, where the fifth fails on four without us" {
    run with_mux "$PROGRAMS/endpoints" 800
    assert_success
    assert_output "OK 800 endpoints provider=psm2 domain=hfi1_0"
    assert_equal "$(contexts_taken)" 1

    make_units 4
    run on_fabric "$PROGRAMS/endpoints" 800
    assert_contains "FAIL endpoint #5: fi_endpoint"
}

@test "endpoints that close before the next opens take one context" {
    run with_mux "$PROGRAMS/endpoints" 200 churn
    assert_success
    assert_equal "$(contexts_taken)" 1
}

@test "a unit with no free context is refused with the reason" {
    make_units 0
    run with_mux "$PROGRAMS/endpoints" 1
    assert_failure
    assert_contains "libbind-mux: cannot open the endpoint that streams share on hfi1_0"
}

@test "each unit has a real endpoint of its own" {
    make_units 4 4
    run mux_tests "" units
    assert_success
    # The last three are writers.
    assert_equal "$(grep -o 'unit=.' "$FAKEHFI_LOG" | xargs)" "unit=0 unit=1 unit=0 unit=0 unit=0"
}

@test "a further stream costs no thread, no descriptor and under 64 KiB, and gives it back" {
    run mux_tests "" costs
    assert_success
}

@test "transfers, regions, addresses, teardown and refusals, under ASan" {
    run mux_tests -asan calls
    assert_success
    assert_count 1 "libbind-mux: messages, atomics and collectives cannot share an endpoint"
    assert_count 1 "libbind-mux: dropped the completion of a peer's write"
}

@test "waits end on timeouts and signals and do not spin, under ASan" {
    run mux_tests -asan queues
    assert_success
}

@test "a writer that stalls, dies or is replaced harms only its own stream, under ASan" {
    run mux_tests -asan faults
    assert_success
    assert_count 4 "libbind-mux: the peer at epid 0x[0-9a-f]+ does not answer"
}

@test "message endpoints, other providers and old symbol versions get the real thing" {
    run mux_tests -asan others
    assert_success
}

@test "under streams=auto, only SST's endpoints are multiplexed" {
    LIBBIND_STREAMS=auto run mux_tests "" others
    assert_success
}

@test "8 threads with writers killed at random, under ASan" {
    run mux_tests -asan threads
    assert_success
}

@test "8 threads with writers killed at random, under TSan" {
    # TSan cannot see the hand-written lock that libpsm2's receive thread takes.
    PSM2_RCVTHREAD=0 run mux_tests -tsan threads
    assert_success
}

@test "libfabric may arrive with a module that Python loads" {
    need_command python3
    run with_mux python3 "$SOURCE_DIR/tests/mux/load.py" "$MUX_TESTS/libendpoints.so" 100
    assert_success
    assert_output "OK 100 endpoints provider=psm2 domain=hfi1_0"
    assert_equal "$(contexts_taken)" 1
}

@test "every version that libfabric has of fi_fabric is interposed, and little else" {
    versions() {
        nm --dynamic --defined-only "$1" | awk '$2 != "A" { print $3 }' | sort
    }
    run versions "$MUX"
    assert_equal "$(cut -d @ -f 1 <<< "$output" | LC_ALL=C sort -u | xargs)" \
        "__asan_default_options fi_fabric fi_fabric2 psm2_am_request_short psm2_mq_irecv2"
    assert_equal "$(grep '^fi_fabric@' <<< "$output")" \
        "$(versions "$(pkg-config --variable=libdir libfabric)/libfabric.so" | grep '^fi_fabric@')"
}

@test "the benchmark runs" {
    (($(hwloc-calc --number-of core all) > 1)) || skip "it needs two cores"
    run "$SOURCE_DIR/tests/bench/mux" 2 1
    assert_success
    assert_count 10 'direct .* mux .* ratio [0-9.]+$'
}
