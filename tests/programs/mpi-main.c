#include "mpi-main.h"

#include <stdio.h>
#include <stdlib.h>

void expect_equal(long got, long expected, const char *what)
{
    if (got == expected)
        return;
    fprintf(stderr, "FAIL %s: %ld, not %ld\n", what, got, expected);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        abort();
    return memory;
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    run(rank, ranks, argv + 1);
    if (MPI_Finalize() != MPI_SUCCESS)
        return EXIT_FAILURE;
    printf("OK rank %d of %d\n", rank, ranks);
    return EXIT_SUCCESS;
}
