#!/usr/bin/env bats
# bind-policy exec under real Slurm.
# shellcheck disable=SC2016 # the tasks expand their own variables

load ../helpers
load ranks

setup_file() {
    make_units 64
    start_cluster -p "required $PLUGIN default=off" -e "HFI_SYSFS_PATH=$HFI_SYSFS_PATH"
}

teardown_file() {
    stop_cluster
}

setup() {
    (($(hwloc-calc --number-of core all) > 1)) || skip 'this machine has one core'
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_TEST_TMPDIR
}

@test "an overcommitted step is bound evenly" {
    run in_cluster salloc -Q -N1 --exclusive srun -O -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "each node counts its own tasks" {
    run in_cluster salloc -Q -N2 --exclusive srun -O -n 7 bind-policy exec verbose -- true
    assert_success
    assert_contains "$(bind-policy plan -n 4 | head -n 1)"
    assert_contains "$(bind-policy plan -n 3 | head -n 1)"
}

@test "Slurm's masks are taken together, and no CPU outside them" {
    run in_cluster srun -N1 -n2 --cpu-bind=cores bind-policy exec bind=node -- "${MASK[@]}"
    assert_count 2 "^${lines[0]}\$"
    assert_count 2 '[-,]'
    run in_cluster srun -N1 -O -n4 bind-policy exec bind=node -- "${MASK[@]}"
    assert_count 4 "^$(in_cluster srun -n1 "${MASK[@]}")\$"
}

@test "an unbound step on a shared node is refused" {
    # The mask is opened as it would be under TaskPlugin=task/none.
    run in_cluster srun -N1 -n1 taskset -c "$("${MASK[@]}")" bind-policy exec -- touch ran
    assert_failure
    assert_contains 'only some of the node'
    [[ ! -e ran ]]
}

@test "after the plugin has bound the tasks, the flag that stops it is named" {
    run in_cluster salloc -Q -N1 --exclusive srun -O -n "$MANY" --bind-policy=auto bind-policy exec -- true
    assert_failure
    assert_contains '--bind-policy=off'
}

@test "a batch script is one task of the job's size, even if a step submitted it" {
    in_cluster srun -w n1 -O -n3 sh -c '[ "$SLURM_PROCID" != 2 ] ||
        sbatch -w n2 -n1 -c2 --wait -o out --wrap "bind-policy exec mem=bind -- bind-policy show"'
    run cat out
    assert_count 1 '^host=n2 rank=0 cpus=[0-9]+[-,][0-9]+ mem=bind .*OMP_NUM_THREADS=2'
}

@test "a launcher inside a step counts instead of Slurm" {
    need_command mpirun.openmpi
    # Without SLURM_JOBID, mpirun starts the ranks itself and not through another step.
    run in_cluster srun -N1 -n1 --exclusive -c "$(nproc)" env -u SLURM_JOBID \
        mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n "$MANY" \
        bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "a step inside another launcher counts instead of it" {
    run in_cluster env LOCAL_RANK=0 RANK=0 LOCAL_WORLD_SIZE=1 \
        salloc -Q -N1 --exclusive srun -O -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "the plugin's description of the node is used where there is one" {
    in_cluster srun -w n1 --bind-policy=auto true
    run in_cluster srun -w n1 bind-policy exec -- true
    assert_success
    assert_equal "$(find . -type f)" ''

    # A variable of hwloc's makes that description stale for the job alone.
    run in_cluster srun -w n1 -O -n8 env HWLOC_COMPONENTS_VERBOSE=1 bind-policy exec -- true
    assert_count 1 'Final list of enabled discovery components'
}

@test "the user's --mem-bind is kept" {
    run in_cluster srun -N1 -n1 --mem-bind=map_mem:0 bind-policy exec -- bind-policy show
    assert_count 1 ' mem=bind nodes=0'
}

@test "the --mem-bind=none of the step that a launcher runs in is not the user's" {
    option=--external-launcher
    (($(slurm_release) >= 2311)) || option=--mem-bind=none
    run in_cluster salloc -Q -N1 srun -n1 "$option" \
        sh -c 'LOCAL_RANK=0 RANK=3 LOCAL_WORLD_SIZE=1 bind-policy exec mem=bind -- bind-policy show; exit'
    assert_count 1 ' mem=bind '
}

@test "the claim of the step that a launcher runs in is not another's" {
    in_cluster srun -w n1 -n1 --bind-policy=endpoints=40 sh -c \
        'bind-policy exec -n 2 -r 1 --name inner endpoints=20 -- true; exit'
}

@test "plan and exec keep clear of another step's claim" {
    in_cluster srun -w n1 -O -n1 --bind-policy=endpoints=30 sh -c \
        'touch holding; until [ -e finished ]; do sleep 0.1; done' 3>&- &
    wait_until test -e holding
    run in_cluster sh -c 'export SLURMD_NODENAME=n1
        bind-policy plan endpoints=40; echo "plan $?"
        bind-policy exec endpoints=40 -- true; echo "exec $?"
        bind-policy plan --state /run/bind-policy/n2 endpoints=40; echo "elsewhere $?"'
    touch finished
    wait "$!"
    assert_count 3 '^(plan 1|exec 1|elsewhere 0)$'
}
