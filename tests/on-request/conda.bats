#!/usr/bin/env bats
# The MPIs of conda-forge between nodes. tests/on-request/conda installs them, and runs this.
# shellcheck disable=SC2034 # mpi.bash reads what a stack sets

load ../integration/helpers
load ../integration/launchers/mpi

# build_ranks NAME HEADERS LIBRARIES, the last two being stacks.
build_ranks() {
    cc -D_GNU_SOURCE -o "$BATS_FILE_TMPDIR/$1" "$SOURCE_DIR"/tests/programs/{launchers/ranks,mpi-main,self}.c \
        -I "$STACKS/$2/include" -L "$STACKS/$3/lib" -Wl,-rpath,"$STACKS/$3/lib" -lmpi
}

# Intel MPI comes with no header, and has MPICH's ABI.
setup_file() {
    build_ranks open-mpi openmpi openmpi
    build_ranks mpich mpich mpich
    build_ranks intel mpich impi_rt
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    stop_nodes
}

# conda-forge's libfabric has no psm2 provider, and Debian's has.
with_debians_libfabric() {
    export FI_PROVIDER=psm2
    # shellcheck disable=SC2016 # for the rank's shell
    RANKS=(sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$1"'
        "$(pkg-config --variable=libdir libfabric)/libfabric.so.1" "$BATS_FILE_TMPDIR/$1")
}

open_mpi_5() {
    debian_open_mpi
    open_mpi_5_settings
    MPIRUN=("$STACKS/openmpi/bin/mpirun")
    with_debians_libfabric open-mpi
}

mpich_5() {
    export MPIR_CVAR_CH4_NETMOD=ofi
    MPIRUN=("${HYDRA[@]}" "$STACKS/mpich/bin/mpirun")
    SRUN=(--mpi=pmi2)
    with_debians_libfabric mpich
}

# Its own psm2 provider looks for units in /sys, whatever HFI_SYSFS_PATH says.
intel_mpi() {
    export I_MPI_ROOT=$STACKS/impi_rt FI_PROVIDER=psm2 I_MPI_OFI_PROVIDER=psm2
    export FI_PROVIDER_PATH=$I_MPI_ROOT/lib PATH=$I_MPI_ROOT/bin:$PATH
    # Its mpirun is a script that takes the first mpiexec.hydra on PATH.
    mpiexec.hydra --version | grep -q Intel
    MPIRUN=("${HYDRA[@]}" "$I_MPI_ROOT/bin/mpirun")
    SRUN=(--mpi=pmi2 "--export=ALL,I_MPI_PMI_LIBRARY=$(cc -print-file-name=libpmi2.so.0)")
    local units=/sys/class/infiniband
    local bind="mount --bind \${HFI_SYSFS_PATH%/*} $units && exec \$0"
    RANKS=(unshare --mount sh -c "mount -t tmpfs tmpfs /sys/class && mkdir $units && $bind" "$BATS_FILE_TMPDIR/intel")
}

one_unit() {
    start_nodes_with_address 4
    assert_runs srun 12
    assert_runs mpirun 12
    (($(wire_count carried) > 0))
}

two_units() {
    start_nodes_with_address 2 2
    assert_runs srun 6 6
    assert_runs mpirun 6 6
    (($(wire_count carried) > 0))
}

@test "Open MPI 5 runs on one unit under srun and plain mpirun, and not without the word" {
    open_mpi_5
    one_unit
    assert_fails_without_the_word
}

@test "Open MPI 5 runs on two units" {
    open_mpi_5
    two_units
}

@test "Open MPI 5's nodes with unequal shares all leave out the ofi BTL" {
    open_mpi_5
    start_nodes_with_address 4
    assert_unequal_nodes_agree
}

@test "MPICH runs on one unit under srun and plain mpirun, and not without the word" {
    mpich_5
    one_unit
    assert_fails_without_the_word
}

@test "MPICH runs on two units" {
    mpich_5
    two_units
}

@test "Intel MPI runs on one unit under srun and plain mpirun" {
    intel_mpi
    one_unit
}

@test "Intel MPI runs on two units" {
    intel_mpi
    two_units
}

@test "a job's share=4 does not break Intel's mpirun, with the word or without" {
    intel_mpi
    start_nodes_with_address 4
    for policy in share=4 share=4,mpirun; do
        batch --bind-policy=$policy "${MPIRUN[*]@Q} ${RANKS[*]@Q}"
        assert_success
        assert_count 12 '^OK rank'
    done
}

@test "the user's own binding and agent win under Open MPI 5 and Intel MPI" {
    start_nodes_with_address 4
    open_mpi_5
    assert_user_binds --bind-to core:overload-allowed
    batch --bind-policy=mem=bind,mpirun \
        "${MPIRUN[*]} --runtime-options exec-agent=nice bind-policy show"
    assert_count 12 mem=default
    unset MAY_LINGER
    intel_mpi
    assert_user_binds -genv I_MPI_PIN_PROCESSOR_LIST 1,1,0
    batch --bind-policy=mem=bind,mpirun "${MPIRUN[*]} -gtool nice:all bind-policy show"
    assert_count 12 mem=default
}
