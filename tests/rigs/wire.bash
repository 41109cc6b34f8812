# Nodes whose stand-in units exchange packets. A bats file loads this after ../helpers.
# shellcheck disable=SC2154 # helpers.bash and bats set the variables

SWITCH=$BUILD_DIR/tests/rigs/hfi-switch

# start_wire NODES UNIT...: nodes n1, n2..., each with these units, as make-sysfs takes them.
# Exports WIRE, a directory that has each node's units, such as $WIRE/n2/hfi1_0.
start_wire() {
    local nodes=$1 node
    shift
    WIRE=$(mktemp -d "$BATS_FILE_TMPDIR/wire.XXXXXX")
    export WIRE
    chmod 755 "$WIRE"
    for ((node = 1; node <= nodes; node++)); do
        "$RIGS/make-sysfs" -l $(((node - 1) * $# + 1)) "$WIRE/n$node" "$@" > /dev/null
    done
    # bats waits for whatever holds its descriptors.
    wire start "$WIRE"/n*/hfi1_* &> "$WIRE/switch.log" 3>&- 4>&- || fail "$(< "$WIRE/switch.log")"
}

stop_wire() {
    if [[ -n ${WIRE-} ]]; then
        wire stop
        unset WIRE
    fi
}

# wire loss N | lose N | counts, as hfi-switch takes them.
wire() {
    "$SWITCH" "$WIRE/packets" "$@"
}

# wire_count carried|lost|dropped|sdma|tid
wire_count() {
    wire counts | sed -E "s/.*$1=([0-9]+).*/\1/"
}

# on_node NODE [NAME=VALUE...] COMMAND...: outside Slurm, with that node's units and the driver.
on_node() {
    env HFI_SYSFS_PATH="$WIRE/$1/hfi1_0" LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$FAKEHFI" "${@:2}"
}

# start_wired_cluster [OPTION...]: start_cluster on the wire's nodes. As on real nodes, slurmd and
# every task find the node's own units, and tasks find the driver, with no option to srun.
start_wired_cluster() {
    local nodes=("$WIRE"/n*)
    cat > "$WIRE/task-prolog" << END
#!/bin/sh
echo "export HFI_SYSFS_PATH=$WIRE/\$SLURMD_NODENAME/hfi1_0"
echo "export LD_PRELOAD=\${LD_PRELOAD:+\$LD_PRELOAD:}$FAKEHFI"
END
    chmod 755 "$WIRE/task-prolog"
    start_cluster -n "${#nodes[@]}" -e "HFI_SYSFS_PATH=$WIRE/%n/hfi1_0" \
        -c "TaskProlog=$WIRE/task-prolog" "$@"
}
