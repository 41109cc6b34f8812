# The extern and interactive steps, which get the job's option too.

load steps

setup_file() {
    start_cluster -n 1 -p "required $PLUGIN" -c PrologFlags=Contain \
        -c LaunchParameters=use_interactive_step \
        -c "InteractiveStepOptions=\"--interactive --preserve-env $WHERE OMP_NUM_THREADS\""
}

teardown_file() {
    stop_cluster
}

@test "the interactive step is not bound by the job's policy" {
    launch salloc --quiet --exclusive --bind-policy=cpus=0,threads=1
    assert_fields 3- "$("$WHERE" | cut -d ' ' -f 3) -"
    assert_silent
}

@test "the extern step outlives a policy that no step can meet" {
    launch salloc --quiet --bind-policy=cpus=8191 sh -c '! srun true && squeue --steps -ho %i'
    assert_success
    assert_count 1 '\.extern$'
    assert_nodes_up
}
