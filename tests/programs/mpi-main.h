/* Each of these programs defines run(). Every rank prints "OK" after MPI_Finalize(), or else the
 * job is aborted. */
#pragma once

#include <mpi.h>
#include <stddef.h>

void run(int rank, int ranks, char **arguments);

void expect_equal(long got, long expected, const char *what);

/* Zeroed. */
void *allocate(size_t count, size_t size);
