# What the plugin's tests share, here and in the guest.
# shellcheck disable=SC2034,SC2154 # the tests use the variables; bats and the helpers set others

load ../helpers

WHERE=$BUILD_DIR/tests/programs/where
PAGES=$BUILD_DIR/tests/programs/pages
MPI_WHERE=$BUILD_DIR/tests/programs/mpi-where
PMI2_WHERE=$BUILD_DIR/tests/programs/pmi2-where

# Two sockets of four cores, where core N is CPUs N and N+8, and two NVIDIA GPUs on each socket.
GPU_NODE=$BUILD_DIR/tests/fixtures/small-gpu.xml

# start_pretend_cluster [OPTION...]: its nodes pass for GPU_NODE. Masks cannot be applied there, so
# the tests read them from the table, with assert_planned.
start_pretend_cluster() {
    start_cluster -n 1 -t task/none -e "HWLOC_XMLFILE=$GPU_NODE" -p "required $PLUGIN" "$@"
}

# Likewise, and Slurm allocates the four GPUs. Any devices do, as none is opened.
start_gpu_cluster() {
    local devices=/dev/null,/dev/zero,/dev/full,/dev/random
    start_pretend_cluster -c GresTypes=gpu \
        -s "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 Gres=gpu:4" \
        -g "Name=gpu File=$devices Flags=nvidia_gpu_env"
}

# configure [ARGUMENT...] changes the plugin's line, which each step reads anew.
configure() {
    echo "required $PLUGIN $*" > "$CLUSTER_DIR/plugstack.conf"
}

# launch COMMAND... runs it in the cluster. $output is its sorted output, and $stderr the rest.
launch() {
    run --separate-stderr in_cluster "$@"
    output=$(sort -n <<< "$output")
}

# whole_node ARGUMENT... launches srun in a job that holds one whole node.
whole_node() {
    launch salloc --quiet --nodes=1 --exclusive srun "$@"
}

# assert_fields FIELDS LINE...: the step ran, and these fields of its output, as cut takes them, are
# these lines.
assert_fields() {
    assert_success
    assert_equal "$(cut -d ' ' -f "$1" <<< "$output")" "$(printf '%s\n' "${@:2}")"
}

# Prints the tasks and CPUs of each row of the table that `verbose` put in $stderr.
table_rows() {
    awk '$1 == "bind-policy:" && $3 ~ /^[0-9][0-9-]*$/ && $4 ~ /^[0-9]/ { print $3, $4 }' <<< "$stderr"
}

# assert_planned CPUS...: the step ran, and these are the CPUs of its table's rows.
assert_planned() {
    assert_success
    assert_equal "$(table_rows | cut -d ' ' -f 2 | xargs)" "$*"
}

# assert_said N PATTERN: that many lines of $stderr match the extended regular expression.
assert_said() {
    output=$stderr assert_count "$@"
}

assert_silent() {
    assert_said 0 bind-policy
}

# assert_even NODE TASKS CPUS: of the lines from `where`, NODE has TASKS, each on one CPU, and the
# loads of its CPUS differ by at most one.
assert_even() {
    awk -v node="$1" -v tasks="$2" -v cpus="$3" '
        $2 == node { seen++; load[$3]++; if ($3 !~ /^[0-9]+$/) wrong++ }
        END {
            for (cpu in load) {
                used++
                if (load[cpu] < int(tasks / cpus) || load[cpu] > int((tasks + cpus - 1) / cpus))
                    wrong++
            }
            exit wrong || seen != tasks || used != cpus
        }' <<< "$output" || fail "expected $2 tasks spread evenly over $3 CPUs of $1"
}

assert_nodes_up() {
    assert_equal "$(in_cluster sinfo --noheader --list-reasons)" ""
}

# hold OPTION... starts a job that keeps its cores until release_jobs.
hold() {
    in_cluster salloc --quiet --no-shell "$@"
}

no_jobs() {
    [[ -z $(in_cluster squeue --noheader) ]]
}

release_jobs() {
    in_cluster scancel --partition=all
    wait_until no_jobs
}
