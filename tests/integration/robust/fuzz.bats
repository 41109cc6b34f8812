# A short run of every fuzz target, from a fixed seed.

load ../helpers

@test "no fuzz target finds a fault in a seeded run" {
    need_command clang
    run "$SOURCE_DIR/tests/fuzz/run" -n 2000
    assert_success
    assert_count "$(find "$SOURCE_DIR"/tests/fuzz/seeds/* -prune | wc -l)" ': 2000 inputs, .* no finding$'
}
