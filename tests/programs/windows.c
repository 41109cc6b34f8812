/* One-sided windows: one of zero length on all ranks, one that has memory on rank 0 alone, and a
 * dynamic one. */
#include "mpi-main.h"

#include <stdlib.h>

static void use_empty_window(void)
{
    MPI_Win window;

    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void sum_on_first_rank(int rank, int ranks)
{
    long sum = 0;
    long part = rank + 1;
    MPI_Win window;

    MPI_Win_create(rank == 0 ? &sum : NULL, rank == 0 ? (MPI_Aint)sizeof sum : 0, sizeof sum,
                   MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(&part, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    if (rank == 0)
        expect_equal(sum, (long)ranks * (ranks + 1) / 2, "the sum");
}

static void put_to_next_rank(int rank, int ranks)
{
    MPI_Aint *addresses = allocate(ranks, sizeof *addresses);
    long *received = allocate(1, sizeof *received);
    long sent = rank + 1;
    int next = (rank + 1) % ranks;
    MPI_Aint address;
    MPI_Win window;

    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, received, sizeof *received);
    MPI_Get_address(received, &address);
    MPI_Allgather(&address, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD);
    MPI_Win_fence(0, window);
    MPI_Put(&sent, 1, MPI_LONG, next, addresses[next], 1, MPI_LONG, window);
    MPI_Win_fence(0, window);
    expect_equal(*received, (rank + ranks - 1) % ranks + 1, "what the previous rank put");
    MPI_Win_detach(window, received);
    MPI_Win_free(&window);
    free(received);
    free(addresses);
}

void run(int rank, int ranks, char **arguments)
{
    (void)arguments;
    use_empty_window();
    sum_on_first_rank(rank, ranks);
    put_to_next_rank(rank, ranks);
}
