/* endpoints N [churn | hold FILE]
 *
 * Opens N libfabric endpoints as an ADIOS2 SST reader does for N streams, each with its own fabric,
 * domain, address vector and completion queue, and prints one line that starts with OK or FAIL.
 *
 *   churn       close each endpoint before opening the next
 *   hold FILE   after printing, wait for a shared lock on FILE
 *
 * Built WITH_MPI, it starts MPI first. */
#include "stream.h"

#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

static void open_streams(long count, bool churn)
{
    for (long number = 1; number <= count; number++) {
        struct fi_info *info = stream_find(SST_API, stream_hints());
        struct stream stream = stream_open(info);

        if (churn)
            stream_close(&stream);
        if (number == count)
            printf("OK %ld endpoints provider=%s domain=%s\n", count, info->fabric_attr->prov_name,
                   info->domain_attr->name);
        fi_freeinfo(info);
    }
    fflush(stdout);
}

static void wait_for_lock(const char *path)
{
    int fd = open(path, O_RDONLY);

    if (fd < 0 || flock(fd, LOCK_SH) != 0)
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    bool churn = argc == 3 && strcmp(argv[2], "churn") == 0;
    bool hold = argc == 4 && strcmp(argv[2], "hold") == 0;

    if (count < 1 || !(argc == 2 || churn || hold))
        errx(2, "usage: endpoints N [churn | hold FILE]");
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    open_streams(count, churn);
    if (hold)
        wait_for_lock(argv[3]);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
