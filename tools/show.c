/* bind-policy show: what the kernel and the environment hold for this process. It asks no plan. */
#include "arguments.h"
#include "commands.h"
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

static void put_list(FILE *line, const char *name, const struct bitmask *mask)
{
    const char *separator = "";
    fprintf(line, " %s=", name);
    for (unsigned first = 0; first < mask->size; first++) {
        if (!numa_bitmask_isbitset(mask, first))
            continue;
        unsigned last = first;
        while (numa_bitmask_isbitset(mask, last + 1))
            last++;
        fprintf(line, "%s%u", separator, first);
        if (last > first)
            fprintf(line, "-%u", last);
        separator = ",";
        first = last;
    }
}

static void put_identity(FILE *line)
{
    struct utsname host;
    uname(&host);
    const char *node = getenv("SLURMD_NODENAME");
    const char *rank = getenv("SLURM_PROCID");
    fputs("host=", line);
    put_text(line, node ? node : host.nodename);
    fputs(" rank=", line);
    put_text(line, rank ? rank : "0");
}

static int put_cpus(FILE *line)
{
    struct bitmask *cpus = numa_allocate_cpumask();
    int status = STATUS_OK;
    if (numa_sched_getaffinity(0, cpus) < 0)
        status = report(STATUS_UNMET, "cannot read the CPU mask: %s", strerror(errno));
    put_list(line, "cpus", cpus);
    numa_bitmask_free(cpus);
    return status;
}

/* A policy that names no nodes may use all that the cpuset allows, so those are shown. */
static void put_memory(FILE *line)
{
    struct bitmask *nodes = numa_allocate_nodemask();
    int mode;
    if (get_mempolicy(&mode, nodes->maskp, nodes->size + 1, NULL, 0) != 0) {
        /* A kernel without NUMA, or a container that filters the call. */
        fputs(" mem=unknown nodes=", line);
    } else {
        unsigned index = mode & MEMORY_MODE_BITS;
        fprintf(line, " mem=%s", index < COUNT(memory_modes) ? memory_modes[index] : "unknown");
        put_list(line, "nodes", numa_bitmask_weight(nodes) ? nodes : numa_all_nodes_ptr);
    }
    numa_bitmask_free(nodes);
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
    int status = put_cpus(line);
    put_memory(line);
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
