# Coupled jobs, with real masks and pages. The machine is as in placement.bats.
# guest: -m

load ../slurm/steps

setup_file() {
    start_cluster -p "required $PLUGIN"
}

teardown_file() {
    stop_cluster
}

@test "50 steps that start, end and are killed never share a core while one is free" {
    TIME_LIMIT=500 launch salloc --quiet --exclusive "$BATS_TEST_DIRNAME/overlapping-steps" 50 1
    assert_success
    assert_count 1 '^50 steps, ended in 4 ways; [1-9][0-9]* shared a core when none was free$'
    assert_silent
}

@test "under --multi-prog, each large rank has a socket and the small ones have what is left" {
    printf '%s %s OMP_NUM_THREADS\n' 0-1 "$WHERE" 2-3 "$WHERE" > "$BATS_TEST_TMPDIR/ranks.conf"
    whole_node -n4 --bind-policy=threads=3,3,1 --multi-prog "$BATS_TEST_TMPDIR/ranks.conf"
    assert_fields 3- "0-5 3" "8-13 3" "6-7 1" "14-15 1"
}

@test "a spare core is in the mask, and in none of the threads' places" {
    whole_node -n2 --bind-policy=threads=2,spare=1,omp=pin "$WHERE" OMP_PLACES LIBBIND_SPARE_CPUS
    assert_fields 3- "0-5 {0,1},{2,3} 4-5" "8-13 {8,9},{10,11} 12-13"
}

@test "pages go to a node without CPUs when numa= names it alone" {
    run in_cluster bind-policy exec -n 1 -r 0 numa=2 -- "$PAGES"
    assert_fields 2- "0-15 prefer 2 far"
}
