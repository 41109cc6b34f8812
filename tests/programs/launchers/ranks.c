/* Each rank passes a message to the next, and prints its rank, its CPUs, how many ranks share its
 * memory, and OMP_NUM_THREADS.
 *
 * With the argument `endpoint`, each also holds an endpoint of libfabric's meanwhile. That stands
 * in for the one of an MPI which, like Debian's MPICH, never opens PSM2 itself. */
#include "../mpi-main.h"
#include "../self.h"
#ifdef WITH_LIBFABRIC
#include "../stream.h"
#endif

#include <stdio.h>

static void exchange(int rank, int ranks)
{
    int previous = (rank + ranks - 1) % ranks;
    int value = rank;
    MPI_Comm node;
    int beside;

    MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + 1) % ranks, 0, previous, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    expect_equal(value, previous, "the value");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &beside);
    MPI_Comm_free(&node);
    printf("rank=%d cpus=%s beside=%d threads=%s\n", rank, allowed_cpus(), beside,
           variable("OMP_NUM_THREADS"));
    fflush(stdout);
}

void run(int rank, int ranks, char **arguments)
{
#ifdef WITH_LIBFABRIC
    if (arguments[0]) {
        struct fi_info *info = stream_find(SST_API, stream_hints());
        struct stream stream = stream_open(info);

        exchange(rank, ranks);
        stream_close(&stream);
        fi_freeinfo(info);
        return;
    }
#endif
    (void)arguments;
    exchange(rank, ranks);
}
