/* where [VARIABLE...] prints a task's rank, node and CPUs, and the value of each VARIABLE. */
#include "self.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    printf("%s %s %s", variable("SLURM_PROCID"), variable("SLURMD_NODENAME"), allowed_cpus());
    for (int i = 1; i < argc; i++)
        printf(" %s", variable(argv[i]));
    putchar('\n');
    return 0;
}
