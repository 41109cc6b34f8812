#!/usr/bin/env bats
# The Flux plugin, and exec under Flux. tests/on-request/flux runs this. Each instance runs in a
# private Slurm cluster, which also keeps it off the network.
# shellcheck disable=SC2016 # the jobs expand their own variables

load ../integration/helpers
load ../integration/command/ranks
load ../integration/launchers/mpi
load ../integration/launchers/parity

setup_file() {
    start_nodes 4
    # Flux runs squeue with no SLURM_CONF. The cluster's /run is its own.
    in_cluster sh -c 'mkdir -p /run/slurm && ln -s "$CLUSTER_DIR" /run/slurm/conf'
}

teardown_file() {
    stop_nodes
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export FLUX_IPADDR_INTERFACE=lo FLUX_SHELL_RC_PATH=$PWD/rc
    site 'default = "safe"'
}

site() {
    mkdir -p rc
    echo "plugin.load { file = \"$FLUX_PLUGIN\", conf = { $1 } }" > rc/bind-policy.lua
}

# instance NODES SCRIPT sets output and status.
instance() {
    TIME_LIMIT=600 run in_cluster srun --nodes="$1" --ntasks="$1" --exclusive --mpi=pmi2 \
        --cpus-per-task="$(nproc)" flux start bash -ec "$2"
}

@test "tasks are bound, and under the site's safe are left as Flux made them" {
    instance 1 "flux run -N1 --tasks-per-node=$MANY -o bind-policy ${MASK[*]@Q}"
    assert_even "$MANY"
    instance 1 'flux run -n2 bind-policy show; flux run -n2 -o bind-policy=off bind-policy show'
    assert_equal "$(sort <<< "$output" | uniq -c | awk '{ print $1 }' | xargs)" '2 2'
    refute_contains OMP_NUM_THREADS
}

@test "a job's words go over the site's, and -c is a size" {
    site 'default = "auto,mem=bind", reserve = 0'
    instance 1 'flux run -n2 bind-policy show; flux run -n1 -c2 -o bind-policy=omp=pin bind-policy show'
    assert_count 3 ' mem=bind '
    assert_count 1 'OMP_NUM_THREADS=2 .*OMP_PLACES'
    # A whole node is no size.
    instance 1 'flux run -N1 -o bind-policy bind-policy show'
    assert_count 1 '^host='
    refute_contains OMP_NUM_THREADS
}

@test "a job stays on the cores that Flux gave it, in a nested instance too" {
    instance 1 "flux submit -n1 --wait-event=start sleep 600 > /dev/null
        flux run -n1 ${MASK[*]@Q}
        flux run -n1 -o bind-policy=bind=node ${MASK[*]@Q}
        flux alloc -n1 flux run -n1 -o bind-policy=bind=node ${MASK[*]@Q} < /dev/null
        flux cancel --all --quiet"
    assert_count 3 "^${lines[0]}\$"
    [[ ${lines[0]} != "$("${MASK[@]}")" ]]
}

@test "an instance's policy is that of the jobs inside it" {
    instance 1 'flux alloc -N1 -o bind-policy=mem=bind bash -c "bind-policy show
        flux run -n1 bind-policy show
        flux run -n1 -o bind-policy=+omp=pin bind-policy show
        flux run -n1 -o bind-policy=mem=prefer bind-policy show" < /dev/null'
    assert_equal "$(grep -oE 'mem=[a-z]+|OMP_PLACES' <<< "$output" | xargs)" \
        'mem=default mem=bind mem=bind OMP_PLACES mem=prefer'
}

@test "the user's own cpu-affinity wins" {
    instance 1 "flux run -n2 -o cpu-affinity=map:$LAST_CPU -o bind-policy ${MASK[*]@Q}"
    assert_count 2 "^$LAST_CPU\$"
}

@test "the job's own GPUs are divided, by the plugin and by exec" {
    # The node has four imagined GPUs, of which another job holds two.
    lstopo-no-graphics --whole-io --restrict 0x3 --restrict-flags adapt_io \
        --input "$BUILD_DIR/tests/fixtures/small-gpu.xml" node.xml
    flux R encode --ranks=0 --hosts=localhost --cores=0-2 --gpus=0-3 > resources
    printf '[resource]\npath = "%s"\nnoverify = true\n' "$PWD/resources" > flux.toml
    HWLOC_XMLFILE=$PWD/node.xml HWLOC_THISSYSTEM=1 run in_cluster flux start -c flux.toml bash -ec '
        flux submit -n1 -g2 --wait-event=start sleep 600 > /dev/null
        flux run -n2 -g1 printenv CUDA_VISIBLE_DEVICES
        flux run -n2 -g1 -o bind-policy=gpu=split printenv CUDA_VISIBLE_DEVICES | sort
        flux run -n2 -g1 bind-policy exec gpu=split -- printenv CUDA_VISIBLE_DEVICES | sort
        flux alloc -n2 -g1 flux run -n2 -g1 -o bind-policy=gpu=split \
            printenv CUDA_VISIBLE_DEVICES < /dev/null | sort
        flux run -n1 -o bind-policy=gpu=split printenv CUDA_VISIBLE_DEVICES
        flux cancel --all --quiet'
    assert_equal "$(grep -E '^[-0-9,]+$' <<< "$output" | xargs)" '2,3 2,3 2 3 2 3 2 3 -1'
}

@test "a job's claim keeps others from its contexts until it ends" {
    instance 1 'flux submit -n1 --wait-event=start -o bind-policy=endpoints=3 \
            sh -c "touch holding; exec sleep 600" > job
        until [[ -e holding ]]; do sleep 0.1; done
        flux run -n1 -o bind-policy=endpoints=2 echo early || echo refused
        flux cancel "$(< job)"
        flux job wait-event -q "$(< job)" clean
        flux run -n1 -o bind-policy=endpoints=2 echo late'
    assert_equal "$(grep -xE 'early|refused|late' <<< "$output" | xargs)" 'refused late'
}

@test "a wrong policy ends the job on every node, and names the word" {
    instance 2 'flux run -N2 -o bind-policy=thread=2 touch ran'
    assert_failure
    assert_contains "'thread=2'"
    [[ ! -e ran ]]
}

@test "on nodes with unequal shares, exec asks Flux for the count" {
    instance 2 'flux run -N2 -n3 bind-policy exec verbose -- true'
    assert_count 1 '^2 tasks, '
    assert_count 1 '^1 task, '
}

@test "12 MPI ranks run on 4 contexts under plain flux run, and without the plugin do not" {
    debian_open_mpi
    # The job's environment is that of the first node, whose units the rig names there.
    job="--env=-HFI_SYSFS_PATH sh -c 'HFI_SYSFS_PATH=$WIRE/\$(hostname)/hfi1_0 exec ${RANKS[*]}'"
    instance 1 "flux run -N1 --tasks-per-node=12 $job"
    assert_count 12 '^OK rank [0-9]+ of 12$'
    instance 2 "flux run -N2 --tasks-per-node=6 $job"
    assert_count 12 '^OK rank [0-9]+ of 12$'
    FLUX_SHELL_RC_PATH='' instance 2 "flux run -N2 --tasks-per-node=6 $job"
    assert_failure
    assert_contains 'Device or resource busy'
}

by_flux() {
    in_job srun --bind-policy=off --ntasks=1 --cpu-bind=none flux start \
        flux run -N1 --tasks-per-node="$TASKS" -o bind-policy="$POLICY" "${OBSERVE[@]}" FLUX_TASK_LOCAL_ID
}

@test "Flux's plugin gives a step the same as Slurm's" {
    configure default=auto
    assert_parity 3 8 6 by_plugin by_flux
}

@test "srun --overcommit -n128 flux start" {
    configure default=auto
    TIME_LIMIT=900 run in_cluster salloc -Q -N1 --exclusive srun --overcommit -n128 --mpi=pmi2 \
        flux start flux run -N2 -o bind-policy=mem=bind sh -c 'flux getattr size; bind-policy show'
    assert_success
    assert_count 2 '^128$'
    assert_count 2 ' mem=bind '
}
