#!/usr/bin/env bats
# bind-policy audit, on real processes and two of this machine's CPUs. guest/audit.bats has the
# findings that need a NUMA machine, and the cures.
# shellcheck disable=SC2016 # the tasks expand these
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load ../helpers
load audit

teardown() {
    # shellcheck disable=SC2046,SC2154 # a PID on each line; setup sets `started`
    kill "${started[@]}" $(< ready) 2> /dev/null || true
    rm -rf "/dev/shm/bind-policy-$EUID-audit-$$"*
}

# Keeps the launches of other tests out of `exec`'s plans.
use_own_ledger() {
    export TMPDIR=$PWD SLURMD_NODENAME=audit-$$
}

@test "busy threads are counted and idle ones are not, though they share a CPU" {
    start 1 env OMP_NUM_THREADS=1 taskset -c "$A" "$WORK" -h 5 -m 20 ready
    audit --threads $!
    assert_success
    assert_json '.tasks[] | .pid, .program, .threads, .busy, .cpus, .ran_on' "[$!,\"work\",6,1,\"$A\",\"$A\"]"
    assert_json '.tasks[].each_thread[].busy' '[true,false,false,false,false,false]'
    assert_json '[.tasks[].memory_kib[]] | add / 1024 | . >= 20 and . < 24' '[true]'

    run bind-policy audit --sample=0.1s $!
    assert_count 1 "^$! +$! +work +1 of 6 +$A +$A +[0-9]+:2[0-4]"
    assert_equal "${lines[-1]}" 'no findings'
}

@test "more busy threads than CPUs is a finding, with a cure and status 1" {
    start 1 env OMP_NUM_THREADS=2 taskset -c "$A" "$WORK" ready
    run bind-policy audit --sample 0.2 $!
    assert_status 1
    assert_contains "task $! has 2 busy threads on 1 CPU"
    assert_count 1 '^threads-exceed-cpus: '
    assert_count 1 '^  cure: the policy auto$'
}

@test "threads pinned to one place are found inside a wide mask, and the variable is named" {
    start 1 env OMP_NUM_THREADS=2 OMP_PLACES=threads OMP_PROC_BIND=master "$WORK" ready
    audit $!
    assert_json '.findings[] | .name, .unset' '["threads-exceed-cpus",["OMP_PLACES","OMP_PROC_BIND"]]'
}

@test "asking for more threads than CPUs is a finding before they start" {
    start 1 env OMP_NUM_THREADS=9000,2 OMP_THREAD_LIMIT=1 taskset -c "$A" "$WORK" ready
    audit $!
    assert_json '.findings[].detail' "[\"task $! has OMP_NUM_THREADS=9000 and 1 CPU\"]"
    assert_json '.findings[].advice | test("^run at most")' '[true]'
    assert_json '.findings[].unset' '[["OMP_NUM_THREADS"]]'
}

@test "tasks on one CPU are found while another is idle, and not once each has its own" {
    start 1 env OMP_NUM_THREADS=1 taskset -c "$A" "$WORK" ready
    start 2 env OMP_NUM_THREADS=1 taskset -c "$A" "$WORK" ready
    audit "${started[0]},${started[1]}"
    assert_status 1
    assert_json '.findings[].name' '["cpus-shared"]'
    taskset -pc "$B" "${started[1]}"
    audit "${started[@]}"
    assert_success
}

@test "a launcher's tasks are found below it, through wrappers, with their ranks" {
    need_command mpirun
    start 2 env OMP_NUM_THREADS=1 taskset -c "$A,$B" mpirun --allow-run-as-root --oversubscribe \
        --bind-to none -n 2 sh -c 'taskset -c "$@"; true' sh "$A" "$WORK" ready
    audit $!
    assert_json '.step, .cpus, (.tasks[] | .task, .program)' "[\"mpirun\",\"$BOTH\",0,\"work\",1,\"work\"]"
    assert_json '.findings[] | select(.name == "cpus-shared") | .tasks' '["0-1"]'
    audit "$(< ready)"
    assert_json '[.tasks[].task]' '[[0,1]]'

    # One rank alone says nothing of the cores that the others use.
    audit "$(head -n 1 ready)"
    assert_success
}

@test "a core that no thread can use is idle, unless the policy keeps it spare" {
    export HWLOC_SYNTHETIC="core:2 pu:1(indexes=$A,$B)" HWLOC_THISSYSTEM=1
    use_own_ledger
    start 1 env PMI_RANK=0 OMP_NUM_THREADS=1 taskset -c "$A" "$WORK" ready
    audit $!
    assert_json '.findings[].name' '["cores-idle"]'
    kill $!
    wait $! || true
    start 2 env PMI_RANK=0 bind-policy exec -n 1 -r 0 threads=1,spare=1,omp=pin -- "$WORK" ready
    audit $!
    assert_success
    assert_json '.cpus, .tasks[].cpus' "[\"$BOTH\",\"$A\"]"
}

@test "the cure for idle cores names a variable that pins any of the tasks, and works without it" {
    export HWLOC_SYNTHETIC="core:2 pu:1(indexes=$A,$B)" HWLOC_THISSYSTEM=1 OMP_NUM_THREADS=1
    use_own_ledger
    start 1 env PMI_RANK=0 taskset -c "$A" "$WORK" ready
    start 2 env PMI_RANK=1 GOMP_CPU_AFFINITY="$A" "$WORK" ready
    audit "${started[@]}"
    assert_json '.findings[] | select(.name == "cores-idle") | .policy, .unset' '["auto",["GOMP_CPU_AFFINITY"]]'
    kill "${started[@]}"
    wait "${started[@]}" || true
    start 3 env PMI_RANK=0 bind-policy exec -n 2 -r 0 auto -- "$WORK" ready
    start 4 env PMI_RANK=1 bind-policy exec -n 2 -r 1 auto -- "$WORK" ready
    audit "${started[@]:2}"
    assert_success
}

@test "a task with pinned threads is sound while only its first thread and helpers have started" {
    export HWLOC_SYNTHETIC="core:2 pu:1(indexes=$A,$B)" HWLOC_THISSYSTEM=1
    for pinning in OMP_PLACES=threads "GOMP_CPU_AFFINITY=$A,$B"; do
        start $((${#started[@]} + 1)) env PMI_RANK=0 OMP_NUM_THREADS=2 OMP_THREAD_LIMIT=1 "$pinning" \
            "$WORK" -h 2 ready
        audit $!
        assert_json '.tasks[].cpus, .findings' "[\"$A\",[]]"
        kill $!
        wait $! || true
    done
}

@test "processes with no launcher are told to number themselves, which cures them" {
    export HWLOC_SYNTHETIC="pack:2 [numa] core:1 pu:1(indexes=$A,$B)" HWLOC_THISSYSTEM=1
    use_own_ledger
    export OMP_NUM_THREADS=1
    for tasks in 1 2; do
        start $tasks bind-policy exec auto -- "$WORK" ready
    done
    audit "${started[@]}"
    assert_json '.findings[] | .name, .advice' "[\"unbound\",\"start each with 'bind-policy exec -n 2 -r any'\"]"
    for tasks in 3 4; do
        start $tasks bind-policy exec -n 2 -r any auto -- "$WORK" ready
    done
    audit "${started[@]:2}"
    assert_success
}

@test "a thread's ID stands for its process" {
    start 1 env OMP_NUM_THREADS=2 taskset -c "$A" "$WORK" ready
    audit --threads $!
    audit "$(jq '.nodes[].steps[].tasks[].each_thread[1].id' <<< "$output")"
    assert_status 1
    assert_json '.tasks[].pid' "[$!]"
}

@test "tasks that each span two domains are unbound, and crowd them with too many threads" {
    export HWLOC_SYNTHETIC="pack:2 [numa] core:1 pu:1(indexes=$A,$B)"
    start 1 env OMP_NUM_THREADS=2 taskset -c "$A,$B" "$WORK" ready
    audit "${started[@]}"
    assert_success
    start 2 env OMP_NUM_THREADS=2 taskset -c "$A,$B" "$WORK" ready
    audit "${started[@]}"
    assert_json '.findings[].name' '["threads-exceed-cpus","unbound"]'
}

@test "a step's cures are joined, and one that cannot share enough is kept off the fabric" {
    make_units 1
    for tasks in {1..5}; do
        start "$tasks" env OMP_NUM_THREADS=1 LD_PRELOAD=libpsm2.so.2 taskset -c "$A" "$WORK" ready
    done
    audit "${started[@]:0:2}"
    assert_json '.findings[].name, .policy' '["contexts-short","cpus-shared","fabric=psm2,auto"]'
    run bind-policy audit --sample 0.2 "${started[@]}"
    assert_contains 'cure: the policy fabric=tcp; to use the fabric, run fewer tasks a node'
    assert_contains "for all of this step's findings: the policy fabric=tcp,auto"
}

@test "a program's name stays text, and colour is for terminals alone" {
    name=$'a\e[2J\t"<\xff) R'
    cp "$WORK" "$name"
    start 1 env OMP_NUM_THREADS=2 taskset -c "$A" "./$name" ready
    run bind-policy audit --sample 0.1 $!
    assert_contains 'x1b[2J'
    refute_contains $'\e'
    audit $!
    assert_json '.tasks[] | .busy, .ran_on' "[2,\"$A\"]"
    run python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' bind-policy audit --sample 0.1 $! < /dev/null
    assert_contains $'\e[1;31mthreads-exceed-cpus'
}

@test "--svg draws the masks that the tasks have" {
    start 1 env OMP_NUM_THREADS=1 taskset -c "$B" "$WORK" ready
    audit --svg one.svg $!
    assert_success
    refute_contains '<svg'
    taskset -pc "$A,$B" $!
    audit --svg two.svg $!
    python3 -c 'import xml.dom.minidom as x; x.parse("one.svg")'
    grep -q '>1 task: the masks seen by audit</text>' one.svg
    assert_equal "$(grep -o 'class="seat"[^>]*>0<' one.svg | wc -l)" 1
    assert_equal "$(grep -o 'class="seat"[^>]*>0<' two.svg | wc -l)" 2
    audit --svg missing/one.svg $!
    assert_status 2
}

@test "--watch follows a change, and ends with the tasks" {
    start 1 env OMP_NUM_THREADS=1 taskset -c "$A" "$WORK" ready
    bind-policy audit --watch --json --sample 0.1 $! > looks 3>&- 4>&- &
    wait_until grep -q "\"cpus\": \"$A\", \"ran_on" looks
    taskset -pc "$B" "${started[0]}"
    wait_until grep -q "\"cpus\": \"$B\", \"ran_on" looks
    kill "${started[0]}"
    wait $!
    assert_equal "$(tail -n 1 looks | jq -c '.nodes[].steps')" '[]'
}

@test "it survives processes that end while it looks" {
    start 0 nice sh -c 'while :; do for i in 1 2 3 4 5 6; do RANK=$i TORCHELASTIC_RUN_ID=1 sleep 0.0$i & done; wait; done'
    for _ in {1..20}; do
        audit --threads --sample 0.01 $!
        ((status < 2)) || fail "it failed"
        jq -e .nodes <<< "$output" > /dev/null
    done
}

@test "another user's process is refused, and not passed as sound" {
    need_root "become another user"
    start 0 sleep 600
    run setpriv --reuid=nobody /proc/self/fd/5 audit $! 5< "$BIND_POLICY"
    assert_status 2
    assert_contains "process $! is another user's"

    run unshare --mount --pid --fork sh -c 'mount -t proc -o hidepid=2 proc /proc &&
        setpriv --reuid=nobody --regid=nogroup --clear-groups /proc/self/fd/5 audit 1; exit' 5< "$BIND_POLICY"
    assert_status 2
    assert_contains "process 1 is another user's"
}

@test "a wrong call names its cause" {
    while IFS='|' read -r arguments message; do
        # shellcheck disable=SC2086 # several words
        run bind-policy audit $arguments
        assert_status 2
        assert_contains "$message"
    done << 'END'
gmx|'gmx' is not a PID
,|the list of PIDs is empty
2147483647|for a Slurm job, give --job 2147483647
--job 12 34|not both
--job twelve|not 'twelve'
--sample 0|--sample needs
--sample nan|--sample needs
--svg -|add --json
--wacth|did you mean --watch
END
}
