# Two nodes, each with two units of 2 contexts beside the same CPUs.
# shellcheck disable=SC2034 # nodes.bash reads UNITS

load ../helpers
load nodes

UNITS=(2 2)

@test "ranks that only both units can hold talk between nodes" {
    assert_ranks_talk 8 --bind-policy=fabric=psm2 "$PROGRAMS/ring"
    assert_count 4 'unit=0 subctxt_cnt=0 .* OK$'
    assert_count 4 'unit=1 subctxt_cnt=0 .* OK$'
}

@test "ranks that share both units talk between nodes" {
    assert_ranks_talk 12 "$PROGRAMS/ring"
    assert_count 6 'unit=0 .* OK$'
    assert_count 6 'unit=1 .* OK$'
}
