# The many ways to start a step.

load steps

setup_file() {
    local contain=
    # Older releases do not know the word.
    (($(slurm_release) < 2411)) || contain=,contain_spank
    start_cluster -p "required $PLUGIN" -c "SlurmdParameters=config_overrides$contain"
    CPUS=$(nproc)
    export CPUS
}

teardown_file() {
    stop_cluster
}

setup() {
    ((CPUS > 1)) || skip "one CPU cannot show a binding"
}

@test "each component of a heterogeneous job is planned for itself" {
    launch salloc --quiet --nodelist=n1 --exclusive : --nodelist=n2 --exclusive \
        srun -O -n $((2 * CPUS)) "$WHERE" : -O -n $((3 * CPUS)) "$WHERE"
    assert_success
    assert_even n1 $((2 * CPUS)) "$CPUS"
    assert_even n2 $((3 * CPUS)) "$CPUS"
}

@test "so is each component of a heterogeneous step in one job" {
    launch salloc --quiet -N2 --exclusive \
        srun --nodelist=n1 -N1 -O -n $((2 * CPUS)) "$WHERE" : \
        --nodelist=n2 -N1 -O -n $((3 * CPUS)) "$WHERE"
    assert_success
    assert_even n1 $((2 * CPUS)) "$CPUS"
    assert_even n2 $((3 * CPUS)) "$CPUS"
}

@test "--multi-prog is bound only if the job asks" {
    printf '%s\n' "0 $WHERE" "1-$((2 * CPUS - 1)) $WHERE HOME" > "$BATS_TEST_TMPDIR/programs"
    launch salloc --quiet --nodelist=n1 --exclusive \
        srun -O -n $((2 * CPUS)) --multi-prog "$BATS_TEST_TMPDIR/programs"
    assert_count $((2 * CPUS)) " $("$WHERE" | cut -d ' ' -f 3)( |\$)"
    launch salloc --quiet --nodelist=n1 --exclusive --bind-policy=auto \
        srun -O -n $((2 * CPUS)) --multi-prog "$BATS_TEST_TMPDIR/programs"
    assert_success
    assert_even n1 $((2 * CPUS)) "$CPUS"
}

@test "--export=NONE loses neither the policy nor the user's binding" {
    whole_node --export=NONE -n1 --hint=compute_bound --bind-policy=cpus=1,threads=1 \
        "$WHERE" OMP_NUM_THREADS
    assert_fields 3- "1 1"
    whole_node --export=NONE -n2 --cpu-bind=map_cpu:1,0 "$WHERE"
    assert_fields 3 1 0
}

@test "a nested srun is planned afresh, whoever bound the outer step" {
    local outer
    for outer in cpus=1,threads=1 off; do
        launch salloc --quiet --nodelist=n1 --exclusive srun -n1 --bind-policy="$outer" \
            srun --overlap -O -n $((2 * CPUS)) "$WHERE"
        assert_success
        assert_even n1 $((2 * CPUS)) "$CPUS"
    done
}

@test "a nested srun keeps its own --cpu-bind, though the outer step had the same" {
    whole_node -n1 --cpu-bind=map_cpu:1,0 srun --overlap -n2 --cpu-bind=map_cpu:1,0 "$WHERE"
    assert_fields 3 1 0
    whole_node -n1 --cpu-bind=none srun --overlap -n2 --cpu-bind=none --bind-policy=auto nproc
    assert_fields 1 "$CPUS" "$CPUS"
}

@test "an inner step under off does not inherit the outer one's variables" {
    whole_node -n1 --bind-policy=threads=1 \
        sh -c "$WHERE OMP_NUM_THREADS; srun --overlap --bind-policy=off $WHERE OMP_NUM_THREADS"
    assert_success
    assert_count 1 ' 1$'
    assert_count 1 ' -$'
}

@test "steps with --exact have cores of their own, and one with --overlap has them all" {
    local fifo=$BATS_TEST_TMPDIR/started
    mkfifo "$fifo"
    launch salloc --quiet --nodelist=n1 --exclusive sh -c "
        srun --exact -n1 --mem=10 sh -c '$WHERE; echo > $fifo; cat $fifo' &
        cat $fifo > /dev/null
        srun --exact -n1 --mem=10 $WHERE
        srun --overlap -n1 --mem=10 nproc
        : > $fifo
        wait"
    assert_success
    assert_count 2 '^0 n1 '
    assert_equal "$(uniq --repeated <<< "$output")" ""
    assert_count 1 "^$CPUS\$"
}

@test "Open MPI under PMIx keeps its masks" {
    need_file "$MPI_WHERE"
    ((CPUS <= 16)) || skip "too many ranks for a quick test"
    OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_pml=ob1 \
        launch salloc --quiet --nodelist=n1 --exclusive \
        srun --mpi=pmix -O -n $((CPUS + 1)) "$MPI_WHERE"
    assert_success
    assert_even n1 $((CPUS + 1)) "$CPUS"
    assert_count $((CPUS + 1)) " $((CPUS + 1)) 1\$"
}

@test "PMI-2" {
    need_file "$PMI2_WHERE"
    launch salloc --quiet -N2 --exclusive srun --mpi=pmi2 -O -n $((4 * CPUS)) "$PMI2_WHERE"
    assert_success
    assert_even n1 $((2 * CPUS)) "$CPUS"
    assert_even n2 $((2 * CPUS)) "$CPUS"
    assert_count $((4 * CPUS)) " $((4 * CPUS))\$"
}
