# Runs each recipe of docs/recipes.md under Slurm, on a model of its node, and holds it to its table.
# A recipe is a line that names its node, a fence of commands, and a table.
#
# Masks cannot be applied on a model, so the step's own table must equal that of `bind-policy plan`,
# which gives the CPUs, memory and adapters. The variables are those that the tasks found.
#
# A recipe for steps that run side by side has a name in place of its node, and a test of its own.

load ../helpers

setup() {
    unset "${!OMP_@}" "${!ZE_@}" "${!CUDA_@}" "${!ROCR_@}" "${!FI_@}" "${!MPICH_@}"
    cd "$BATS_TEST_TMPDIR" || return
    cat > app << 'EOF'
#!/bin/sh
env | sed "s/^/$SLURM_PROCID /" > "task-$SLURM_PROCID.env"
EOF
    chmod +x app
    for name in analysis.py train.py torchrun model io-server; do
        ln -s app "$name"
    done
    printf '%s\n' '0-1 ./model' '2-5 ./io-server' > ranks.conf
    PATH=$PWD:$PATH
}

teardown() {
    stop_cluster
}

# start_node NAME SOCKETS CORES GPUS. Slurm wants a device for each GPU, but opens none.
start_node() {
    local gres=() number spec="Sockets=$2 CoresPerSocket=$3 ThreadsPerCore=2"
    topology=$BUILD_DIR/tests/fixtures/$1.xml
    if [[ $1 == *:* ]]; then
        topology=$PWD/node.xml
        lstopo-no-graphics --input "$1" "$topology"
    fi
    for ((number = 0; number < $4; number++)); do
        ln -s /dev/null "gpu$number"
        gres+=(-g "Name=gpu File=$PWD/gpu$number")
    done
    if (($4)); then
        gres+=(-c GresTypes=gpu)
        spec+=" Gres=gpu:$4"
    fi
    start_cluster -n 1 -t task/none -e "HWLOC_XMLFILE=$topology" -s "$spec" "${gres[@]}" \
        -p "required $PLUGIN default=verbose"
}

# Prints the rows of a plan's table, from the command or from the plugin.
rows() {
    sed -E 's/^bind-policy: n1: //' | grep -E '^[0-9][0-9-]*  '
}

# Runs a recipe's command, and prints the plan of its tasks or of torchrun's workers.
salloc() {
    local word previous='' tasks policy='' workers='' workers_policy
    for word; do
        case $previous:$word in
            *:--ntasks-per-node=*) tasks=${word#*=} ;;
            *:--bind-policy=*) policy=${word#*=} ;;
            *:--nproc-per-node=*) workers=${word#*=} ;;
            exec:*) workers_policy=$word ;;
        esac
        previous=$word
    done
    rm -f task-*.env
    output=$(in_cluster salloc "$@" 2>&1) || fail "the command failed" || return
    if [[ -n $workers ]]; then
        assert_contains "as launched" || return
        bind-policy plan --json --topology "$topology" -n "$workers" "$workers_policy"
        return
    fi
    assert_equal "$(rows <<< "$output")" \
        "$(bind-policy plan --topology "$topology" -n "$tasks" "$policy" | rows)" >&2 || return
    bind-policy plan --json --topology "$topology" -n "$tasks" "$policy" |
        jq --rawfile found <(grep -hE '^[0-9]+ (OMP|CUDA|ROCR|ZE|FI|LIBBIND_SPARE)_' task-*.env) '
            reduce ($found | scan("([0-9]+) ([A-Z_]+)=(.*)")) as [$task, $name, $value]
                (.tasks[].env = {}; .tasks[$task | tonumber].env[$name] = $value)'
}

# table_of PLAN TABLE prints the plan's values for the table's tasks and columns.
table_of() {
    jq --raw-output --arg table "$2" '
        ($table | split("\n") | map(ltrimstr("| ") | rtrimstr(" |") | split(" | "))) as $rows
        | ($table | split("\n")[:2][]),
          (.tasks[$rows[2:][][0] | tonumber] as $task
           | $rows[0]
           | map(if . == "Task" then $task.task | tostring
                 elif . == "CPUs" then $task.cpus
                 elif . == "Memory" then $task.memory.nodes
                 elif . == "Adapters" then $task.nics | join(",")
                 else $task.env[ltrimstr("`") | rtrimstr("`")] // "unset" end)
           | map(if . == "" then "empty" else . end)
           | "| \(join(" | ")) |")' <<< "$1"
}

# recipe LABEL N prints the Nth recipe with a label, up to the next that has any.
recipe() {
    awk -v line="<!-- $1 -->" -v wanted="$2" '
        /^<!-- (node|steps): / { inside = $0 == line && ++count == wanted }
        inside' "$SOURCE_DIR/docs/recipes.md"
}

fenced() {
    awk '/^```/ { inside = !inside; next } inside'
}

check_recipe() {
    local commands table plan
    commands=$(fenced <<< "$1")
    table=$(grep '^|' <<< "$1")
    (($(wc -l <<< "$table") > 2)) || fail "no table follows: $commands"
    plan=$(eval "$commands") || fail "cannot run: $commands"
    output=$commands assert_equal "$(table_of "$plan" "$table")" "$table"
}

# check_node NAME SOCKETS CORES GPUS
check_node() {
    local count number
    count=$(grep -cxF "<!-- node: $1 -->" "$SOURCE_DIR/docs/recipes.md")
    start_node "$@"
    for number in $(seq "$count"); do
        check_recipe "$(recipe "node: $1" "$number")"
    done
}

# run_steps NAME OPTION... runs a recipe in a job with those options, and sets $table to the steps'
# rows, by CPU. A task ends only when four have started, so that four run side by side.
run_steps() {
    cat > worker << 'EOF'
#!/bin/sh
wanted=$((($(ls started | wc -l) / 4 + 1) * 4))
echo "$CUDA_VISIBLE_DEVICES" > "started/$SLURM_STEP_ID.$SLURM_PROCID"
while [ "$(ls started | wc -l)" -lt "$wanted" ]; do sleep 0.1; done
EOF
    chmod +x worker
    ln -s worker simulation
    ln -s worker analysis
    mkdir started
    run in_cluster salloc --exclusive "${@:2}" bash -ec "$(recipe "steps: $1" 1 | fenced)"
    assert_success
    table=$(rows <<< "$output" | sort -n -k 2)
}

CPU_NODE='pack:2 [numa] l3:4 core:8 pu:2(indexes=2*64:1*2)'

@test "the recipes for Frontier and LUMI-G make their layouts" {
    check_node frontier 1 64 8
}

@test "the recipes for a Perlmutter-like node make their layouts" {
    check_node perlmutter 1 64 4
}

@test "the recipes for an Aurora-like node make their layouts" {
    check_node aurora 2 52 6
}

@test "the recipes for a node without GPUs make their layouts" {
    check_node "$CPU_NODE" 2 32 0
}

@test "a simulation and its analysis share the sockets and no core" {
    start_node "$CPU_NODE" 2 32 0
    run_steps simulation
    case $(awk '{ print $2 }' <<< "$table" | xargs) in
        "0-27 28-31 32-59 60-63" | "0-3 4-31 32-35 36-63") ;;
        *) fail "the steps are not side by side" ;;
    esac
}

@test "each of a farm's steps has a GPU and the cores beside it to itself" {
    start_node perlmutter 1 64 4
    run_steps farm --gpus-per-node=4
    assert_equal "$(awk '{ print $2, $8 }' <<< "$table" | uniq -c | xargs)" \
        "2 0-15 0000:c1:00.0 2 16-31 0000:81:00.0 2 32-47 0000:41:00.0 2 48-63 0000:01:00.0"
    assert_equal "$(sort started/* | xargs)" "0 0 1 1 2 2 3 3"
}

@test "every recipe is one of those" {
    local page=$SOURCE_DIR/docs/recipes.md
    assert_equal "$(sed -En 's/^<!-- (node|steps): (.*) -->$/\2/p' "$page" |
        grep -cxF -e frontier -e perlmutter -e aurora -e "$CPU_NODE" -e simulation -e farm)" \
        "$(grep -c '^```sh' "$page")"
}
