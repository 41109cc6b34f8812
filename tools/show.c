/* bind-policy show: what the kernel and the environment hold for this process. It asks no plan. */
#include "arguments.h"
#include "commands.h"
#include "launchers.h"
#include "process.h"
#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const struct syntax syntax = {
    .synopsis = "show",
    .summary = "Print one line of what this process is really bound to: srun bind-policy show",
};

static const char *const shown_variables[] = {
    "OMP_NUM_THREADS",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "*_VISIBLE_DEVICES",
    "ZE_AFFINITY_MASK",
    "GPU_DEVICE_ORDINAL",
    "CUDA_DEVICE_ORDER",
    "UCX_NET_DEVICES",
    "NCCL_IB_HCA",
    "PSM3_NIC",
    "HFI_UNIT",
    "*_CPUAFFINITY",
    "PSM2_*",
    "MPI_LOCAL*",
    "PSC_MPI_*",
    "FI_*",
    "OMPI_MCA_osc",
    "OMPI_MCA_smsc",
    "OMPI_MCA_btl_vader_single_copy_mechanism",
    "LD_PRELOAD",
};

/* The kernel's MPOL_* modes, from 0. */
static const char *const memory_modes[] = {
    "default", "prefer", "bind", "interleave", "local", "prefer", "weighted-interleave",
};

/* The kernel keeps a mode's flags in the bits above these. */
enum {
    MEMORY_MODE_BITS = 0xff
};

/* Escapes whatever could split the line into more fields or lines, or steer a terminal. */
static void put_text(FILE *line, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(line, isgraph(*c) && *c != '\\' ? "%c" : "\\x%02x", *c);
}

/* Frees `set`, which is NULL if it could not be had. */
static int put_list(FILE *line, const char *name, hwloc_bitmap_t set)
{
    char *list;
    int length = set ? hwloc_bitmap_list_asprintf(&list, set) : -1;
    hwloc_bitmap_free(set);
    if (length < 0)
        return report(STATUS_UNMET, "cannot read the %s: %s", name, strerror(errno));
    fprintf(line, " %s=%s", name, list);
    free(list);
    return STATUS_OK;
}

static void put_identity(FILE *line)
{
    struct utsname host;
    uname(&host);
    const char *node = getenv("SLURMD_NODENAME");
    const char *rank = launch_rank();
    fputs("host=", line);
    put_text(line, node ? node : host.nodename);
    fputs(" rank=", line);
    put_text(line, rank ? rank : "0");
}

/* A policy that names no nodes may use all that the cpuset allows, so those are shown. */
static int put_memory(FILE *line)
{
    /* The call fails on a kernel without NUMA, and in a container that filters it. */
    struct bitmask *nodes = numa_allocate_nodemask();
    int mode;
    bool known = get_mempolicy(&mode, nodes->maskp, nodes->size + 1, NULL, 0) == 0 &&
                 (mode & MEMORY_MODE_BITS) < (int)COUNT(memory_modes);
    fprintf(line, " mem=%s", known ? memory_modes[mode & MEMORY_MODE_BITS] : "unknown");
    int status =
        put_list(line, "nodes", bitmap_of(numa_bitmask_weight(nodes) ? nodes : numa_all_nodes_ptr));
    numa_bitmask_free(nodes);
    return status;
}

static int put_variables(FILE *line)
{
    for (size_t i = 0; i < COUNT(shown_variables); i++) {
        for (char **variable = environ; *variable; variable++) {
            char *name = strndup(*variable, strcspn(*variable, "="));
            if (!name)
                return report_no_memory();
            if (fnmatch(shown_variables[i], name, 0) == 0) {
                fputc(' ', line);
                put_text(line, *variable);
            }
            free(name);
        }
    }
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    (void)arguments;
    char *text = NULL;
    size_t length;
    FILE *line = open_memstream(&text, &length);
    if (!line)
        return report_no_memory();

    put_identity(line);
    int status = put_list(line, "cpus", process_cpus(0));
    if (status == STATUS_OK)
        status = put_memory(line);
    if (status == STATUS_OK)
        status = put_variables(line);
    fputc('\n', line);
    if (fclose(line) != 0)
        status = report_no_memory();

    /* One write, so that the lines of tasks that share a pipe or a file do not mix. */
    if (status == STATUS_OK) {
        setvbuf(stdout, NULL, _IONBF, 0);
        fwrite(text, 1, length, stdout);
    }
    free(text);
    return status;
}

int show_main(int argc, char **argv)
{
    return run_command(&syntax, argc, argv, run);
}
