/* Rank 0 broadcasts from the lower half of the ranks to the upper, over an intercommunicator. The
 * halves must be on different nodes. */
#include "mpi-main.h"

#include <stdlib.h>

enum {
    COUNT = 1 << 16,
};

static void expect_node_of(int ranks)
{
    MPI_Comm node;
    int size;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    expect_equal(size, ranks, "ranks on this node");
    MPI_Comm_free(&node);
}

void run(int rank, int ranks, char **arguments)
{
    int *values = allocate(COUNT, sizeof *values);
    int upper = rank >= ranks / 2;
    int sender = rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Comm half;
    MPI_Comm both;

    (void)arguments;
    expect_node_of(ranks / 2);
    for (int i = 0; rank == 0 && i < COUNT; i++)
        values[i] = i + 1;
    MPI_Comm_split(MPI_COMM_WORLD, upper, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, upper ? 0 : ranks / 2, 0, &both);
    MPI_Bcast(values, COUNT, MPI_INT, upper ? 0 : sender, both);
    for (int i = 0; i < COUNT; i++)
        expect_equal(values[i], upper || rank == 0 ? i + 1 : 0, "a value");
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
    free(values);
}
