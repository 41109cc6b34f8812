# The judge of tests/differential, which needs no cluster.

load ../helpers

@test "each of the judge's rules catches a harmed step" {
    run python3 -B -m unittest discover --start-directory "$SOURCE_DIR/tests/differential"
    assert_success
    assert_count 1 '^Ran [1-9]'
}
