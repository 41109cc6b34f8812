#!/usr/bin/env bats
# The rules of the word mpirun, with ranks that only say what they were given.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../helpers
load ../command/ranks
load mpi

setup_file() {
    start_nodes 4
}

teardown_file() {
    stop_nodes
}

setup() {
    (($(hwloc-calc --number-of core all) > 1)) || skip 'this machine has one core'
    cd "$BATS_TEST_TMPDIR" || return
    debian_open_mpi
    configure default=safe
}

masks() {
    grep -o 'rank=.* nodes=' <<< "$output" | sort
}

@test "under a site's safe,mpirun, ranks get contexts and nothing else" {
    for stack in debian_open_mpi debian_mpich; do
        $stack
        configure default=safe
        batch "${MPIRUN[*]} bind-policy show"
        assert_count 0 PSM2_MULTI_EP
        stock=$(masks)
        configure default=safe,mpirun
        batch "${MPIRUN[*]} bind-policy show"
        assert_count 12 'PSM2_MULTI_EP=0'
        assert_count 0 'OMP_NUM_THREADS|^bind-policy'
        assert_equal "$(masks)" "$stock"
    done
}

@test "salloc takes the word, and the agent keeps a policy's spaces and colons" {
    for launcher in mpirun.openmpi mpirun.mpich; do
        run in_cluster salloc -Q -N2 -n4 -O --exclusive \
            --bind-policy='mpirun, reserve=0:numa, mem=bind' $launcher bind-policy show
        assert_count 4 ' mem=bind .*OMP_NUM_THREADS='
    done
}

@test "under a site's safe,mpirun, ranks that mpirun binds stay bound, and off leaves no agent" {
    configure default=safe,mpirun
    batch 'mpirun.openmpi -n 2 bind-policy show'
    with_agent=$(masks)
    assert_count 2 ' mem=default '
    refute_contains " cpus=$("${MASK[@]}") "
    batch --bind-policy=off 'mpirun.openmpi -n 2 bind-policy show; env'
    assert_equal "$(masks)" "$with_agent"
    refute_contains ' exec --agent '
}

@test "the user's --map-by and MPICH's -bind-to win, on every node" {
    assert_user_binds --map-by core --bind-to hwthread:overload-allowed
    debian_mpich
    assert_user_binds -bind-to user:1,1,0
    batch --bind-policy=auto,mpirun "${MPIRUN[*]} -bind-to none bind-policy show"
    assert_count 12 ' cpus=[0-9]+[-,]'
}

@test "the user's agent wins: in a variable, an option or a file, or as bind-policy exec" {
    mkdir .openmpi
    echo 'orte_fork_agent = nice' > .openmpi/mca-params.conf
    OMPI_MCA_orte_fork_agent='nice' batch --bind-policy=mem=bind,mpirun 'mpirun.openmpi bind-policy show'
    assert_count 12 mem=default
    HOME=$PWD batch --bind-policy=mem=bind,mpirun 'mpirun.openmpi bind-policy show'
    assert_count 12 mem=default
    batch --bind-policy=mem=bind,mpirun 'mpirun.openmpi --mca orte_fork_agent nice bind-policy show
        mpirun.openmpi bind-policy exec mem=prefer -- bind-policy show'
    assert_count 12 mem=default
    assert_count 12 mem=prefer
}

@test "a program is found as Open MPI finds it, with the script's own PATH" {
    mkdir first on-path
    for program in first/a on-path/{a,b} {a,b,c}; do
        printf '#!/bin/sh\necho "%s $PATH"\n' "$program" > "$program"
        chmod +x "$program"
    done
    PATH=$PWD/on-path:$PATH batch --bind-policy=auto,mpirun \
        'mpirun.openmpi -n 1 --path first a : -n 1 b : -n 1 c'
    assert_equal "$(cut -d ' ' -f 1 <<< "$output" | sort | xargs)" 'c first/a on-path/b'
    assert_count 3 " $PWD/on-path:.*[^.]\$"
}

@test "MPICH's ranks do not inherit the hook, and keep the user's LD_PRELOAD" {
    batch --bind-policy=mem=bind,mpirun 'env -u LD_PRELOAD mpirun.mpich bind-policy show
        LD_PRELOAD=libm.so.6 mpirun.mpich bind-policy show'
    assert_count 12 " mem=bind .*[=:]$FAKEHFI( |\$)"
    assert_count 12 ' mem=bind .*[=:]libm.so.6( |$)'
    refute_contains libbind-hydra
}

@test "a job that is submitted without the word drops the agent of the job that submitted it" {
    batch --bind-policy=auto,mpirun 'env | grep -c " exec --agent "
        sbatch -Q --bind-policy=auto -o inner --wrap "env | grep -c \" exec --agent \" > count"'
    assert_output 4
    wait_until test -s count
    assert_equal "$(< count)" 0
}

@test "a policy that cannot be met ends mpirun, with the reason" {
    batch --bind-policy=endpoints=2,mpirun 'mpirun.openmpi touch ran'
    assert_failure
    assert_contains 'contexts'
    [[ ! -e ran ]]
}

@test "a command that is not installed is named, and mpirun runs as it would have" {
    configure default=auto,mpirun command=/absent/bind-policy
    batch 'mpirun.openmpi bind-policy show'
    assert_count 12 '^host='
    assert_count 1 "the word mpirun needs the command '/absent/bind-policy'"
}

@test "on a shared node with no cgroup, ranks stay in the job's CPUs or as mpirun left them" {
    run in_cluster salloc -Q -N1 -n1 --bind-policy=auto,mpirun \
        sh -c 'srun bind-policy show; mpirun.mpich bind-policy show'
    assert_count 2 "$(grep -o -m 1 ' cpus=[^ ]* ' <<< "$output")"
    # The mask is opened as it would be under TaskPlugin=task/none.
    in_cluster sbatch -Q --wait -n1 -o out --bind-policy=auto,mpirun \
        --wrap "taskset -c $("${MASK[@]}") mpirun.openmpi true"
    run cat out
    assert_contains "keep mpirun's masks"
}
