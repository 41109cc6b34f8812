#!/usr/bin/env bats
# bind-policy exec without Slurm: real Open MPI and MPICH, and the variables of other launchers.
# shellcheck disable=SC2016 # the tasks expand their own variables

load ../helpers
load ranks

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export TMPDIR=$BATS_TEST_TMPDIR
    # Each test has a ledger of its own.
    export SLURMD_NODENAME=test-$$-$BATS_TEST_NUMBER
}

teardown() {
    rm -rf "/dev/shm/bind-policy-$EUID-$SLURMD_NODENAME"*
}

open_mpi() {
    timeout 120 mpirun.openmpi --allow-run-as-root --oversubscribe "$@"
}

mpich() {
    timeout 120 mpirun.mpich "$@"
}

# assert_task RANK COUNT VARIABLE...: exec, given these variables, makes that part of that plan.
assert_task() {
    run --separate-stderr env "${@:3}" bind-policy exec verbose -- "${MASK[@]}"
    assert_success
    assert_output "$(planned_masks "$2" | sed -n "$(($1 + 1))p")"
    # shellcheck disable=SC2154 # run sets it
    (($1 > 0)) || assert_equal "$stderr" "$(bind-policy plan -n "$2" verbose)"
}

@test "overcommitted ranks of Open MPI are bound evenly" {
    need_command mpirun.openmpi
    run open_mpi -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "overcommitted ranks of MPICH are bound evenly" {
    need_command mpirun.mpich
    run mpich -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "a launcher's own binding is replaced, through a wrapper too" {
    need_command mpirun.openmpi
    need_command mpirun.mpich
    wrapper=(sh -c 'bind-policy exec -- "$@"; exit' sh "${MASK[@]}")
    run open_mpi --bind-to hwthread -n 1 "${wrapper[@]}"
    assert_output "$("${MASK[@]}")"
    run mpich -bind-to user:0 -n "$MANY" "${wrapper[@]}"
    assert_even "$MANY"
}

@test "ranks stay inside the launcher's CPUs" {
    need_command mpirun.mpich
    run taskset -c "$LAST_CPU" mpirun.mpich -n 4 bind-policy exec -- "${MASK[@]}"
    assert_count 4 "^$LAST_CPU\$"
}

@test "ranks do not leave a CPU set of Open MPI's" {
    need_command mpirun.openmpi
    (($(hwloc-calc --number-of core all) > 1)) || skip 'this machine has one core'
    run open_mpi --cpu-set 0 --bind-to core:overload-allowed -n 2 bind-policy exec -- true
    assert_failure
    assert_contains '--bind-to none'
}

@test "the innermost launcher counts" {
    need_command mpirun.openmpi
    need_command mpirun.mpich
    run open_mpi -n 1 --bind-to none mpirun.mpich -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
    run mpich -n 1 mpirun.openmpi --allow-run-as-root --oversubscribe -n "$MANY" \
        bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
}

@test "Hydra is known under -pmi-port, which sets no PMI_RANK" {
    need_command mpirun.mpich
    run mpich -pmi-port -n "$MANY" bind-policy exec -- "${MASK[@]}"
    assert_even "$MANY"
    run mpich -pmi-port -n 2 bind-policy show
    assert_count 1 ' rank=1 '
}

@test "a wrapper that copies its launcher's numbers for PyTorch is not taken for torchrun" {
    need_command mpirun.mpich
    for counts in '' 'WORLD_SIZE=$PMI_SIZE' 'WORLD_SIZE=$PMI_SIZE LOCAL_WORLD_SIZE=$PMI_SIZE'; do
        run mpich -bind-to user:0 -n "$MANY" sh -c \
            'LOCAL_RANK=$MPI_LOCALRANKID RANK=$PMI_RANK '"$counts"' bind-policy exec -- "$@"; exit' \
            sh "${MASK[@]}"
        assert_even "$MANY"
    done
    # The first of three real workers repeats its outer task's numbers by chance.
    assert_task 0 3 LOCAL_RANK=0 RANK=0 {LOCAL_,}WORLD_SIZE=3 \
        MPI_LOCALRANKID=0 PMI_RANK=0 MPI_LOCALNRANKS=1 PMI_SIZE=1
}

# open_endpoints LAUNCHER POLICY: 13 ranks each keep an endpoint until all have tried for one.
open_endpoints() {
    local lock
    exec {lock}> hold
    flock "$lock"
    : > log
    "$1" -n 13 bind-policy exec "$2" -- sh -c '"$@" || true' sh env FI_PROVIDER=psm2 \
        "LD_PRELOAD=$FAKEHFI" "$PROGRAMS/endpoints" 1 hold hold &>> log 3>&- &
    wait_until awk '/^(OK|FAIL) / { n++ } END { exit n < 13 }' log
    flock --unlock "$lock"
    wait "$!"
    run cat log
}

@test "13 ranks all open an endpoint on a stand-in unit of 4 contexts, and with off do not" {
    need_command mpirun.openmpi
    need_command mpirun.mpich
    make_units 4
    for launcher in open_mpi mpich; do
        open_endpoints "$launcher" auto
        assert_count 13 '^OK '
    done
    open_endpoints mpich off
    assert_count 4 '^OK '
}

@test "a step's ranks have one key, which is no other step's" {
    need_command mpirun.mpich
    make_units 4
    for _ in 1 2; do
        run mpich -n 13 bind-policy exec -- printenv FI_PSM2_UUID
        assert_count 13 "^${lines[0]}\$"
        echo "${lines[0]}" >> keys
    done
    assert_equal "$(sort -u keys | wc -l)" 2
}

@test "contexts that earlier ranks have taken do not change a later rank's plan" {
    make_units 8
    before=$(bind-policy exec -n 8 -r 7 fabric=psm2 -- bind-policy show)
    echo 1 > "$HFI_SYSFS_PATH/nfreectxts"
    assert_equal "$(bind-policy exec -n 8 -r 7 fabric=psm2 -- bind-policy show)" "$before"
}

@test "the variables of Flux, PALS, torchrun and Intel MPI give the rank and the count" {
    for rank in 0 2; do
        assert_task $rank 3 FLUX_TASK_LOCAL_ID=$rank FLUX_TASK_RANK=7 FLUX_JOB_{SIZE=3,NNODES=1}
        assert_task $rank 3 PALS_LOCAL_RANKID=$rank PALS_RANKID=7 PALS_LOCAL_SIZE=3
        assert_task $rank 3 LOCAL_RANK=$rank RANK=7 LOCAL_WORLD_SIZE=3 WORLD_SIZE=9
        assert_task $rank 3 MPI_LOCALRANKID=$rank PMI_RANK=7 MPI_LOCALNRANKS=3 I_MPI_HYDRA_UUID=1
    done
}

@test "on several nodes Flux is asked for the count" {
    cat > flux << 'END'
#!/bin/sh
case $* in
'job taskmap --nodeid=7 f12') echo 1 ;;
'job taskmap --ntasks=1 f12') echo 3 ;;
*) exit 1 ;;
esac
END
    chmod +x flux
    job=("PATH=$PWD:$PATH" FLUX_TASK_{LOCAL_ID=0,RANK=7} FLUX_JOB_{SIZE=10,NNODES=2})
    assert_task 0 3 "${job[@]}" FLUX_JOB_ID=f12
    run env "${job[@]}" FLUX_JOB_ID=gone bind-policy exec -- true
    assert_status 2
    assert_contains 'give -n N'
}

@test "under PALS a bound rank is refused, with the flag that unbinds it" {
    (($(nproc) > 1)) || skip 'this machine has one CPU'
    cp "$(command -v timeout)" palsd
    run ./palsd 60 env PALS_LOCAL_RANKID=0 PALS_RANKID=0 PALS_LOCAL_SIZE=2 \
        taskset -c "$LAST_CPU" bind-policy exec -- true
    assert_status 1
    assert_contains '--cpu-bind none'
}

@test "a mask is not widened to that of a parent which is no launcher" {
    run env MPI_LOCALRANKID=0 PMI_RANK=0 MPI_LOCALNRANKS=2 taskset -c "$LAST_CPU" \
        bind-policy exec -- "${MASK[@]}"
    assert_output "$LAST_CPU"
}

@test "rank variables that we set are not taken for Hydra's" {
    make_units 4
    run env PMI_RANK=5 bind-policy exec -n 13 -r 5 -- sh -c \
        'echo "$MPI_LOCALNRANKS"; bind-policy exec verbose -- true 2> inner; bind-policy plan verbose > lone'
    assert_output 13
    diff inner lone
}

@test "Hydra's rank variables count inside a task where we set them" {
    need_command mpirun.mpich
    make_units 4
    run bind-policy exec -n 13 -r 5 bind=node -- \
        sh -c 'mpirun.mpich -n 7 bind-policy exec -- bind-policy show'
    for rank in {0..6}; do
        assert_count 1 " rank=$rank .* MPI_LOCALRANKID=$rank( |\$)"
    done
    assert_count 7 ' PSM2_MULTI_EP=0 .*MPI_LOCALNRANKS=7'
}

@test "options number a task by hand, and with none it is alone" {
    run env LOCAL_RANK=0 RANK=0 LOCAL_WORLD_SIZE=1 bind-policy exec -n 3 -r 2 -- "${MASK[@]}"
    assert_output "$(planned_masks 3 | tail -n 1)"
    run bind-policy exec --cpus "$LAST_CPU" -c 1 mem=bind -- bind-policy show
    assert_count 1 "cpus=$LAST_CPU mem=bind .*OMP_NUM_THREADS=1"
    assert_task 0 1
}

@test "in a Slurm job, the job's GPUs are divided" {
    need_file "$BUILD_DIR/tests/fixtures/small-gpu.xml"
    # Prints each task's list. The machine is an imagined one, so only its CPU 0 is used.
    divide() {
        for rank in 0 1; do
            env "HWLOC_XMLFILE=$BUILD_DIR/tests/fixtures/small-gpu.xml" SLURM_GTIDS=0,1 \
                SLURM_{LOCALID,PROCID}=$rank "$@" \
                bind-policy exec --cpus 0 gpu=split -- printenv CUDA_VISIBLE_DEVICES
        done | xargs
    }
    assert_equal "$(divide SLURM_JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=2,3)" '2 3'
    # In a device cgroup.
    assert_equal "$(divide SLURM_STEP_GPUS=2,3 SLURM_JOB_GPUS=1,2,3 CUDA_VISIBLE_DEVICES=0,1)" '0 1'
    assert_equal "$(divide SLURM_STEP_GPUS=2,3 CUDA_VISIBLE_DEVICES=2,3 SLURMD_TRES_BIND=gpu:single:1)" '2,3 2,3'
}

# gpu_lists VARIABLE...: the list that each of two tasks gets under gpu=split. RANK in a variable
# stands for the task's number. The machine is an imagined one, so only its CPU 0 is used.
gpu_lists() {
    local rank
    for rank in 0 1; do
        env "HWLOC_XMLFILE=$BUILD_DIR/tests/fixtures/small-gpu.xml" "${@/=RANK/=$rank}" \
            bind-policy exec --cpus 0 gpu=split -- sh -c 'echo "${CUDA_VISIBLE_DEVICES-unset}"'
    done | xargs
}

@test "Flux's list of GPUs is the job's, and is divided; a user's is kept" {
    flux=(FLUX_TASK_{LOCAL_ID,RANK}'=RANK' FLUX_JOB_{SIZE=2,NNODES=1})
    assert_equal "$(gpu_lists "${flux[@]}" CUDA_VISIBLE_DEVICES=2,3)" '2 3'
    assert_equal "$(gpu_lists "${flux[@]}" CUDA_VISIBLE_DEVICES=-1)" '-1 -1'
    # Flux itself may run in a Slurm job.
    assert_equal "$(gpu_lists "${flux[@]}" CUDA_VISIBLE_DEVICES=1,2 SLURM_JOB_ID=1 \
        SLURM_STEP_GPUS=0,1,2,3)" '1 2'
    run gpu_lists {LOCAL_,}RANK'=RANK' LOCAL_WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=2,3
    assert_equal "${lines[-1]}" '2,3 2,3'
    refute_contains unset
}

@test "Slurm's list of UUIDs is the step's, and is divided" {
    mapfile -t uuids < <(grep -oE 'GPU-[-0-9a-f]+' "$BUILD_DIR/tests/fixtures/small-gpu.xml")
    run gpu_lists SLURM_{LOCALID,PROCID}'=RANK' SLURM_GTIDS=0,1 SLURM_STEP_GPUS=2,3 \
        "CUDA_VISIBLE_DEVICES=${uuids[2]},${uuids[3]}"
    assert_output "${uuids[2]} ${uuids[3]}"
}

@test "a task farm's launches keep apart, and a claim ends however its holder does" {
    (($(hwloc-calc --number-of core all) > 1)) || skip 'this machine has one core'
    bind-policy exec threads=1 -- sh -c '"$@" > first; exec sleep 600' sh "${MASK[@]}" 3>&- &
    wait_until test -s first
    second=$(bind-policy exec threads=1 -- "${MASK[@]}")
    from_example=$("$BUILD_DIR/examples/launch" threads=1 1 "${MASK[@]}")
    kill -KILL "$!"
    wait "$!" || true
    [[ $second != "$(< first)" ]]
    assert_equal "$from_example" "$second"
    assert_equal "$(bind-policy exec threads=1 -- "${MASK[@]}")" "$(< first)"
}

@test "a claim that lands between two ranks does not change the second's plan" {
    make_units 8
    rank=(bind-policy exec --name run -n 4 fabric=psm2)
    "${rank[@]}" -r 0 -- true
    bind-policy exec endpoints=7 -- sh -c 'touch holding; exec sleep 600' 3>&- &
    wait_until test -e holding
    run "${rank[@]}" -r 1 -- printenv PSM2_MULTI_EP
    later=$(bind-policy exec --name later -n 4 fabric=psm2 -r 1 -- printenv PSM2_MULTI_EP)
    kill "$!"
    assert_output ''
    assert_equal "$later" 0
}

@test "the claim of the launch that a task runs in is not another's" {
    make_units 8
    bind-policy exec endpoints=6 -- sh -c 'bind-policy exec endpoints=6 -- true; exit'
    bind-policy exec endpoints=6 -- sh -c 'touch holding; exec sleep 600' 3>&- &
    wait_until test -e holding
    run bind-policy exec endpoints=6 -- true
    kill "$!"
    assert_status 1
}

@test "workers that take any number take one each, and a new one takes a number that was given up" {
    (($(nproc) > 1)) || skip 'this machine has one CPU'
    for worker in first second; do
        bind-policy exec -n 2 -r any -- sh -c '"$@" > "$0"; exec sleep 600' $worker "${MASK[@]}" 3>&- &
        workers+=("$!")
        wait_until test -s $worker
    done
    kill "${workers[1]}"
    wait "${workers[1]}" || true
    run bind-policy exec -n 2 -r any -- "${MASK[@]}"
    kill "${workers[0]}"
    assert_equal "$(cat first second)" "$(planned_masks 2)"
    assert_output "$(< second)"
}

@test "a ledger that others can write is not used, and a step that declares is told" {
    make_units 8
    mkdir -m 777 "/dev/shm/bind-policy-$EUID-$SLURMD_NODENAME"
    run bind-policy exec endpoints=2 -- true
    assert_success
    assert_contains "planned without other steps' claims"
}

@test "off takes back an outer launch's variables" {
    run bind-policy exec threads=1 -- bind-policy exec off -- printenv OMP_NUM_THREADS LIBBIND_SET
    assert_output ''
}

@test "off changes nothing" {
    run bind-policy exec -n 2 -r 1 off -- bind-policy show
    assert_success
    assert_output "$(bind-policy show)"
}

@test "the command gets its arguments, and gives the status" {
    run bind-policy exec -- sh -c 'printf "[%s]" "$@"; exit 7' sh -n '' -- 'a b' --help
    assert_status 7
    assert_output '[-n][][--][a b][--help]'
    run -127 bind-policy exec -- ./absent
    assert_contains "'./absent'"
    run -126 bind-policy exec -- /
}

@test "a wrong call runs nothing, and says what to type" {
    while IFS='|' read -r expected call; do
        run sh -c "$call touch ran"
        assert_status 2
        assert_contains "$expected"
    done << 'END'
must follow '--'|bind-policy exec
must follow '--'|bind-policy exec env -i
did you mean --cpus|bind-policy exec auto --cups 0 --
threads|bind-policy exec thread=2 --
--local-rank N|bind-policy exec -n 2 --
past the last task, 1|bind-policy exec -n 2 -r 2 --
LOCAL_RANK needs a whole number|LOCAL_RANK=x RANK=0 bind-policy exec --
give -n N|PALS_LOCAL_RANKID=0 PALS_RANKID=0 bind-policy exec --
END
    [[ ! -e ran ]]
}

@test "many ranks discover the node once" {
    need_command mpirun.mpich
    run mpich -n 64 -genv HWLOC_COMPONENTS_VERBOSE 1 bind-policy exec -- true
    assert_success
    assert_count 1 'Final list of enabled discovery components'
    assert_equal "$(find . -name node)" "./bind-policy-$EUID-$(uname -n)/node"
}

@test "a cache directory that others can write is not used" {
    mkdir -m 777 "bind-policy-$EUID-$(uname -n)"
    bind-policy exec -- true
    assert_equal "$(find . -type f)" ''
}
