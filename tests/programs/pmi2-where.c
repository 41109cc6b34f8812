/* Meets the other tasks through PMI-2, and prints its rank, node and CPUs, and the step's size. */
#include "self.h"

#include <err.h>
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    int spawned;
    int size;
    int rank;
    int application;
    if (PMI2_Init(&spawned, &size, &rank, &application) != PMI2_SUCCESS ||
        PMI2_KVS_Fence() != PMI2_SUCCESS)
        errx(EXIT_FAILURE, "PMI-2 does not answer");
    printf("%d %s %s %d\n", rank, variable("SLURMD_NODENAME"), allowed_cpus(), size);
    return PMI2_Finalize();
}
