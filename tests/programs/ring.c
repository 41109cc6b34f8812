/* Each rank passes a large message to the next, and then all take a sum. */
#include "mpi-main.h"

#include <stdlib.h>

enum {
    COUNT = 1 << 16,
};

void run(int rank, int ranks, char **arguments)
{
    int *values = allocate(COUNT, sizeof *values);
    int previous = (rank + ranks - 1) % ranks;
    int sum;

    (void)arguments;
    for (int i = 0; i < COUNT; i++)
        values[i] = rank * COUNT + i;
    MPI_Sendrecv_replace(values, COUNT, MPI_INT, (rank + 1) % ranks, 0, previous, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        expect_equal(values[i], previous * COUNT + i, "a value");
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_equal(sum, ranks * (ranks - 1) / 2, "the sum");
    free(values);
}
