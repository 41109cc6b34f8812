# Runs each recipe of docs/recipes.md, with a planner in place of srun, and holds it to its table.
# A recipe is a line that names its node, a fence of commands, and a table.

load ../helpers

# Plans what a recipe's command would launch on $topology.
srun() {
    local word tasks policy='' gpus=0
    while (($#)); do
        word=$1
        shift
        case $word in
            --ntasks-per-node=* | --nproc-per-node=*) tasks=${word#*=} ;;
            --bind-policy=*) policy=${word#*=} ;;
            --gpus-per-node=*) gpus=${word#*=} ;;
            exec) policy=$1 && shift ;;
            --exclusive | torchrun | --no-python | bind-policy | -- | ./*) ;;
            *) fail "the test does not know '$word'" || return ;;
        esac
    done
    # The plan is for all the node's GPUs, so the command must ask for them all.
    bind-policy plan --json --topology "$topology" -n "$tasks" "$policy" |
        jq --exit-status --argjson gpus "$gpus" 'select([.tasks[].gpus[]] | unique | length == $gpus)'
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
           | "| \(join(" | ")) |")' <<< "$1"
}

# Prints the Nth recipe, from the line that names its node to the next such line.
recipe() {
    awk -v wanted="$1" '/^<!-- node: / { count++ } count == wanted' "$SOURCE_DIR/docs/recipes.md"
}

check_recipe() {
    local topology commands table plan
    topology=$(sed -n 's/^<!-- node: \(.*\) -->$/\1/p' <<< "$1")
    [[ $topology == *:* ]] || topology=$BUILD_DIR/tests/fixtures/$topology.xml
    commands=$(awk '/^```/ { inside = !inside; next } inside' <<< "$1")
    table=$(grep '^|' <<< "$1")
    (($(wc -l <<< "$table") > 2)) || fail "no table follows: $commands"
    plan=$(eval "$commands") || fail "cannot plan: $commands"
    output=$commands assert_equal "$(table_of "$plan" "$table")" "$table"
}

@test "every recipe makes the layout that it states" {
    local count
    unset "${!OMP_@}" "${!ZE_@}" "${!CUDA_@}" "${!ROCR_@}" "${!FI_@}" "${!MPICH_@}"
    count=$(grep -c '^```sh' "$SOURCE_DIR/docs/recipes.md")
    for number in $(seq "$count"); do
        check_recipe "$(recipe "$number")"
    done
}
