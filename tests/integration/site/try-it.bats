load ../helpers

@test "try-it shows the step running out of contexts, and then running whole" {
    run "$SOURCE_DIR/contrib/slurm/try-it" 3>&-
    assert_success
    assert_count 1 '^4 of 13 tasks opened an endpoint$'
    assert_count 1 '^13 of 13 tasks opened an endpoint$'
}
