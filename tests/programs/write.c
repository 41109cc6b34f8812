/* write FILE: the ranks write interleaved blocks of a file together, 1 MiB each, and rank 0 reads
 * it back without MPI. */
#include "mpi-main.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK = 1024,
    BLOCKS = 256, /* for each rank */
};

static void check_file(const char *path, long count)
{
    FILE *file = fopen(path, "rb");
    long index = 0;

    expect_equal(file != NULL, 1, "the file exists");
    for (int value; file && fread(&value, sizeof value, 1, file) == 1; index++)
        expect_equal(value, index, "a value in the file");
    expect_equal(index, count, "values in the file");
    if (file)
        fclose(file);
}

void run(int rank, int ranks, char **arguments)
{
    int *values = allocate(BLOCKS * BLOCK, sizeof *values);
    MPI_Datatype view;
    MPI_File file;

    for (int i = 0; i < BLOCKS * BLOCK; i++)
        values[i] = (i / BLOCK * ranks + rank) * BLOCK + i % BLOCK;
    MPI_Type_vector(BLOCKS, BLOCK, ranks * BLOCK, MPI_INT, &view);
    MPI_Type_commit(&view);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, arguments[0], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_set_view(file, rank * BLOCK * (MPI_Offset)sizeof(int), MPI_INT, view, "native",
                      MPI_INFO_NULL);
    MPI_File_write_all(file, values, BLOCKS * BLOCK, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&view);
    free(values);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        check_file(arguments[0], (long)ranks * BLOCKS * BLOCK);
}
