/* Prints, from inside MPI, a task's rank, node and CPUs, the ranks that took part in a reduction,
 * and OMP_NUM_THREADS. */
#include "self.h"

#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    int ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d %s %s %d %s\n", rank, variable("SLURMD_NODENAME"), allowed_cpus(), ranks,
           variable("OMP_NUM_THREADS"));
    return MPI_Finalize();
}
