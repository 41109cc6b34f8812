# Real programs that a thread count or a narrower mask would break.

load stock

setup_file() {
    start_cluster
}

teardown_file() {
    stop_cluster
}

setup() {
    need_two_cpus
    cd "$BATS_TEST_TMPDIR" || return
}

@test "GROMACS runs one thread in a task of two CPUs" {
    need_command gmx
    printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spc.itp"' \
        '[ system ]' water '[ molecules ]' 'SOL 216' > topol.top
    printf '%s\n' 'nsteps = 1' 'rcoulomb = 0.7' 'rvdw = 0.7' > grompp.mdp
    gmx -quiet grompp -c /usr/share/gromacs/top/spc216.gro
    as_stock srun -c2 gmx -quiet mdrun -ntmpi 1 -ntomp 1
    grep 'Using 1 OpenMP thread' md.log
    grep 'Finished mdrun' md.log
}

@test "joblib starts a worker of one thread for each CPU" {
    /usr/bin/python3 -c 'import joblib' || skip "joblib is not installed"
    cat > pool.py << 'END'
import os
from joblib import Parallel, cpu_count, delayed
threads = Parallel(n_jobs=-1)(delayed(os.getenv)("OMP_NUM_THREADS") for _ in range(2))
print(cpu_count(), "workers of", *set(threads))
END
    as_stock srun -c2 /usr/bin/python3 pool.py
    assert_output "2 workers of 1"
}

@test "MPICH's mpiexec gives its ranks the job's CPUs" {
    need_command mpiexec.mpich
    printf '%s\n' '#!/bin/sh' "mpiexec.mpich $WHERE OMP_NUM_THREADS" > job
    as_stock sh -c "sbatch --quiet --wait --output=ranks -N2 --ntasks-per-node=$(nproc) -c1 job &&
        cat ranks"
    assert_count $((2 * $(nproc))) " $(all_cpus) -\$"
}

@test "auto breaks a wrapper that names its CPUs, and --cpu-bind=none is the way out" {
    local wrapper=(-O -n $(($(nproc) + 1)) numactl --physcpubind="$(all_cpus)" true)
    configure default=auto
    launch salloc --quiet --nodes=1 --exclusive srun "${wrapper[@]}"
    assert_failure
    as_stock salloc --quiet --nodes=1 --exclusive srun --cpu-bind=none "${wrapper[@]}"
}
