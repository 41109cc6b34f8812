# Twelve ranks on two nodes of four contexts, with real masks. The driver is the stand-in.
#
# A stack is a function that exports an MPI's settings, and sets MPIRUN, SRUN (its options for srun)
# and RANKS (tests/programs/launchers/ranks.c, built for it).
# shellcheck disable=SC2034,SC2154 # the tests use the variables; bats and the helpers set others

load "$SOURCE_DIR/tests/rigs/wire"

# start_nodes UNIT...: each node has these, as make-sysfs takes them.
start_nodes() {
    start_wire 2 "$@"
    start_wired_cluster -H -p "required $PLUGIN"
    configure default=safe
}

# Open MPI 5's daemons refuse loopback. The bridge is the cluster's own, and leads nowhere.
start_nodes_with_address() {
    start_nodes "$@"
    in_cluster sh -c 'ip link add lab up type bridge && ip address add 198.51.100.1/24 dev lab'
}

stop_nodes() {
    stop_cluster
    stop_wire
}

configure() {
    echo "required $PLUGIN command=$BIND_POLICY hydra-hook=$BUILD_DIR/tools/exec/libbind-hydra.so" \
        "$@" > "$CLUSTER_DIR/plugstack.conf"
}

# batch [SBATCH_OPTION...] SCRIPT sets output and status to those of a job of twelve tasks. It does
# without --wait, which looks only after 2 seconds, then 10, then 42.
#
# Slurm 24.11 never starts a batch job with more tasks than CPUs. With OPEN_MPI_SLOTS, the job asks
# for none, and Open MPI is told that each node has that many.
batch() {
    export FAKEHFI_LOG=$PWD/driver.log
    : > "$FAKEHFI_LOG"
    rm -f job.status
    local tasks=(--ntasks=12) slots=''
    if [[ -n ${OPEN_MPI_SLOTS-} ]]; then
        tasks=() slots="export SLURM_TASKS_PER_NODE='$OPEN_MPI_SLOTS(x2)'; "
    fi
    in_cluster sbatch --quiet --nodes=2 "${tasks[@]}" --exclusive --overcommit --output=job.out \
        "${@:1:$#-1}" --wrap "($slots${*: -1}); echo \$? > job.status"
    local give_up=''
    TIME_LIMIT=300 wait_until job_is_over || fail "$(tr -d '\0' < job.out)" || return
    status=$(< job.status)
    output=$(tr -d '\0' < job.out)
}

# A stack sets MAY_LINGER if its mpirun, with or without libbind, can miss the end of its ranks and
# wait for ever. Its job is cancelled, and has succeeded, a while after its ranks have reported:
# twelve, unless REPORTS says otherwise.
job_is_over() {
    [[ ! -s job.status ]] || return 0
    [[ -n ${MAY_LINGER-} && $(grep -sacE '^(OK rank|host=)' job.out) == "${REPORTS:-12}" ]] || return
    ((SECONDS > ${give_up:=$((SECONDS + 10))})) || return
    in_cluster scancel --me
    wait_until queue_is_empty
    echo 0 > job.status
}

queue_is_empty() {
    [[ -z $(in_cluster squeue --noheader) ]]
}

# Hydra copies its own variables to every node, and the rig's name one node's units.
HYDRA=(env -u HFI_SYSFS_PATH)

# Each node's six ranks have the masks that a plan for six gives.
assert_planned_masks() {
    local ranks
    for ranks in '[0-5]' '([6-9]|1[01])'; do
        assert_equal "$(grep -oP "\brank=$ranks cpus=\K\S+" <<< "$output" | sort)" \
            "$(bind-policy plan --json -n 6 | jq --raw-output '.tasks[].cpus' | sort)"
    done
}

# assert_units_used RANKS...: on both nodes together, by the driver's log, for each unit.
assert_units_used() {
    assert_equal "$(sed -nE 's/.*unit=([0-9]+) .* OK$/\1/p' driver.log | sort | uniq -c |
        awk '{ print $1 }' | xargs)" "$*"
}

# assert_runs srun|mpirun RANKS...: under the stack that was last called.
assert_runs() {
    if [[ $1 == srun ]]; then
        batch --bind-policy=auto "srun ${SRUN[*]@Q} ${RANKS[*]@Q}"
    else
        batch --bind-policy=auto,mpirun "${MPIRUN[*]@Q} ${RANKS[*]@Q}"
    fi
    assert_success
    assert_count 12 '^OK rank [0-9]+ of 12$'
    assert_count 12 ' beside=6 threads=[0-9]+$'
    assert_planned_masks
    assert_units_used "${@:2}"
}

assert_fails_without_the_word() {
    batch "${MPIRUN[*]@Q} ${RANKS[*]@Q}"
    assert_failure
    grep -q EBUSY driver.log || fail "$(< driver.log)"
}

# assert_user_binds MPIRUN_OPTION...: all twelve masks are those that mpirun alone gives.
assert_user_binds() {
    local show="${MPIRUN[*]@Q} ${*@Q} bind-policy show" stock
    batch "$show"
    assert_count 12 '^host='
    stock=$(grep -o 'rank=.* mem=' <<< "$output" | sort)
    batch --bind-policy=bind=node,mem=bind,mpirun "$show"
    assert_count 12 ' mem=bind '
    assert_equal "$(grep -o 'rank=.* mem=' <<< "$output" | sort)" "$stock"
}

# Open MPI aborts if only some of its ranks have the ofi BTL, which takes a second context.
assert_unequal_nodes_agree() {
    unset OMPI_MCA_btl
    OPEN_MPI_SLOTS=3 REPORTS=4 batch --bind-policy=safe,mpirun \
        "${MPIRUN[*]@Q} -n 4 bind-policy show"
    assert_count 3 '^host=n1 .* OMPI_MCA_btl=\^[a-z,]*ofi'
    assert_count 1 '^host=n2 .* OMPI_MCA_btl=\^[a-z,]*ofi'
}

debian_open_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo
    export OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_btl=self OMPI_MCA_mpi_yield_when_idle=1
    export FI_PROVIDER=psm2
    MPIRUN=(mpirun.openmpi)
    SRUN=(--mpi=pmix)
    RANKS=("$PROGRAMS/launchers/open-mpi-ranks")
}

# For Open MPI 5, on top of those.
open_mpi_5_settings() {
    # It would refuse more ranks than this machine has cores.
    export PRTE_MCA_hwloc_default_binding_policy=:overload-allowed
    MAY_LINGER=yes
}

# It talks through UCX, so each rank opens an endpoint of PSM2's besides.
debian_mpich() {
    export UCX_TLS=tcp,self,sm UCX_NET_DEVICES=lo FI_PROVIDER=psm2
    MPIRUN=("${HYDRA[@]}" mpirun.mpich)
    SRUN=(--mpi=pmi2)
    RANKS=("$PROGRAMS/launchers/mpich-ranks" endpoint)
}
