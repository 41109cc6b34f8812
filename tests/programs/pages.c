/* Touches pages from each of a task's CPUs in turn. Prints its rank, its CPUs, its memory policy,
 * the NUMA nodes that the pages landed on, and "near" if each is on the node of the CPU that
 * touched it, or else "far". */
#include "self.h"

#include <err.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES = 32
};

static const char *policy_name(void)
{
    static const char *const names[] = {"default",    "prefer", "bind",
                                        "interleave", "local",  "prefer"};
    int mode;
    if (get_mempolicy(&mode, NULL, 0, NULL, 0) < 0)
        err(EXIT_FAILURE, "get_mempolicy");
    return (size_t)mode < sizeof names / sizeof *names ? names[mode] : "unknown";
}

/* Adds the nodes of fresh pages touched from `cpu`, and returns whether all are that CPU's. */
static bool touch_from(int cpu, struct bitmask *nodes)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) < 0)
        err(EXIT_FAILURE, "sched_setaffinity");

    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    bool near = true;
    for (char *byte = memory; byte < memory + PAGES * page; byte += page) {
        int node;
        *byte = 1;
        if (get_mempolicy(&node, NULL, 0, byte, MPOL_F_NODE | MPOL_F_ADDR) < 0)
            err(EXIT_FAILURE, "get_mempolicy");
        numa_bitmask_setbit(nodes, (unsigned)node);
        near &= node == numa_node_of_cpu(cpu);
    }
    munmap(memory, PAGES * page);
    return near;
}

int main(void)
{
    printf("%s %s %s", variable("SLURM_PROCID"), allowed_cpus(), policy_name());

    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    struct bitmask *nodes = numa_allocate_nodemask();
    bool near = true;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus))
            near &= touch_from(cpu, nodes);
    }

    char separator = ' ';
    for (unsigned node = 0; node < nodes->size; node++) {
        if (numa_bitmask_isbitset(nodes, node)) {
            printf("%c%u", separator, node);
            separator = ',';
        }
    }
    printf(" %s\n", near ? "near" : "far");
    numa_free_nodemask(nodes);
    return 0;
}
