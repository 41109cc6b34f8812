/* bind-policy show: what the kernel and the environment hold for this process. It asks no plan. */
#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "process.h"
#include "report.h"
#include "table.h"
#include "values.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    THREADS,
    JSON,
};

static const struct command_option options[] = {
    [THREADS] = {"threads", 0, NULL, "also start OpenMP's threads, and print where each runs"},
    [JSON] = {"json", 0, NULL, "print a line of JSON instead"},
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
    "OMPI_MCA_btl",
    "I_MPI_OFI_PROVIDER",
    "MPIR_CVAR_CH4_OFI_ENABLE_SHARED_CONTEXTS",
    "SHMEM_OFI_DISABLE_SINGLE_EP",
    "LIBBIND_SPARE_CPUS",
};

/* The kernel's MPOL_* modes, from 0. */
static const char *const memory_modes[] = {
    "default", "prefer", "bind", "interleave", "local", "prefer", "weighted-interleave",
};

/* The kernel keeps a mode's flags in the bits above these. */
enum {
    MEMORY_MODE_BITS = 0xff
};

/* Linked to the command, the runtime would bind it at once, and so every program that exec runs. */
#define OPENMP_RUNTIME "libgomp.so.1"

struct place {
    hwloc_bitmap_t cpus;
    int cpu;
};

struct team {
    int (*thread_number)(void);
    struct place *places;
};

/* Where each fact goes: in the JSON if there is one, and else on the line. */
struct output {
    FILE *line;
    json_t *object;
};

/* Escapes whatever could split the line into more fields or lines, or steer a terminal. */
static void put_text(const struct output *output, const char *name, const char *value)
{
    if (output->object) {
        char *key = escape(name, "");
        json_object_set_new(output->object, key, text_value(value));
        free(key);
        return;
    }
    char *field = format_text("%s=%s", name, value);
    char *escaped = escape(field, " ");
    fprintf(output->line, "%s%s", strcmp(name, "host") == 0 ? "" : " ", escaped);
    free(escaped);
    free(field);
}

static void put_number(const struct output *output, const char *name, json_int_t number)
{
    if (output->object)
        json_object_set_new(output->object, name, json_integer(number));
    else
        fprintf(output->line, " %s=%lld", name, number);
}

/* Frees `set`. If that could not be had and is NULL, the command ends, having printed nothing. */
static void put_list(const struct output *output, const char *name, hwloc_bitmap_t set)
{
    if (!set)
        exit(report(STATUS_UNMET, "cannot read the %s: %s", name, strerror(errno)));
    char *list = list_text(set);
    put_text(output, name, list);
    free(list);
    hwloc_bitmap_free(set);
}

static void put_identity(const struct output *output)
{
    struct utsname host;
    uname(&host);
    const char *node = getenv("SLURMD_NODENAME");
    const char *rank = libbind_self_rank();
    unsigned number = 0;
    put_text(output, "host", node ? node : host.nodename);
    if (rank && !(output->object && parse_number(rank, &number)))
        put_text(output, "rank", rank);
    else
        put_number(output, "rank", number);
}

/* A policy that names no nodes may use all that the cpuset allows, so those are shown. */
static void put_memory(const struct output *output)
{
    /* The call fails on a kernel without NUMA, and in a container that filters it. */
    struct bitmask *nodes = numa_allocate_nodemask();
    int mode;
    bool known = get_mempolicy(&mode, nodes->maskp, nodes->size + 1, NULL, 0) == 0 &&
                 (mode & MEMORY_MODE_BITS) < (int)COUNT(memory_modes);
    put_text(output, "mem", known ? memory_modes[mode & MEMORY_MODE_BITS] : "unknown");
    put_list(output, "nodes", bitmap_of(numa_bitmask_weight(nodes) ? nodes : numa_all_nodes_ptr));
    numa_bitmask_free(nodes);
}

static void put_variables(const struct output *output)
{
    struct output inner = {output->line, output->object ? json_object() : NULL};
    for (size_t i = 0; i < COUNT(shown_variables); i++) {
        for (char **variable = environ; *variable; variable++) {
            char *value = need(strdup(*variable));
            char *name = strsep(&value, "=");
            if (value && fnmatch(shown_variables[i], name, 0) == 0)
                put_text(&inner, name, value);
            free(name);
        }
    }
    if (output->object)
        json_object_set_new(output->object, "env", inner.object);
}

static void note_place(void *data)
{
    const struct team *team = data;
    team->places[team->thread_number()] = (struct place){process_cpus(0), sched_getcpu()};
}

static void put_place(const struct output *output, int thread, const struct place *place)
{
    struct output inner = {output->line, output->object ? json_object() : NULL};
    if (output->object) {
        json_array_append_new(json_object_get(output->object, "threads"), inner.object);
    } else {
        fputc('\n', output->line);
        put_identity(output);
    }
    put_number(&inner, "thread", thread);
    put_list(&inner, "cpus", place->cpus);
    put_number(&inner, "on", place->cpu);
}

/* Runs a parallel region as GCC compiles one, so that the runtime itself reads the variables. */
static int put_threads(const struct output *output)
{
    void *runtime = dlopen(OPENMP_RUNTIME, RTLD_NOW);
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags) = NULL;
    int (*most_threads)(void) = NULL;
    struct team team = {0};
    if (runtime) {
        *(void **)&parallel = dlsym(runtime, "GOMP_parallel");
        *(void **)&most_threads = dlsym(runtime, "omp_get_max_threads");
        *(void **)&team.thread_number = dlsym(runtime, "omp_get_thread_num");
    }
    if (!parallel || !most_threads || !team.thread_number)
        return report(STATUS_UNMET, "--threads needs GCC's OpenMP runtime, " OPENMP_RUNTIME
                                    "; install it, or load its module");

    int count = most_threads();
    team.places = allocate((size_t)count, sizeof *team.places);
    parallel(note_place, &team, 0, 0);
    if (output->object)
        json_object_set_new(output->object, "threads", json_array());
    for (int thread = 0; thread < count && team.places[thread].cpus; thread++)
        put_place(output, thread, &team.places[thread]);
    free(team.places);
    return STATUS_OK;
}

static int run(const struct arguments *arguments)
{
    char *text = NULL;
    size_t length;
    struct output output = {
        .line = need(open_memstream(&text, &length)),
        .object = arguments->values[JSON] ? json_pack("{si}", "format", JSON_FORMAT) : NULL,
    };

    put_identity(&output);
    put_list(&output, "cpus", process_cpus(0));
    put_memory(&output);
    put_variables(&output);
    int status = arguments->values[THREADS] ? put_threads(&output) : STATUS_OK;
    if (output.object)
        json_dumpf(output.object, output.line, JSON_ENSURE_ASCII);
    json_decref(output.object);
    fputc('\n', output.line);
    if (fclose(output.line) != 0)
        status = report_no_memory();

    /* One write, so that the lines of tasks that share a pipe or a file do not mix. */
    if (status == STATUS_OK) {
        setvbuf(stdout, NULL, _IONBF, 0);
        fwrite(text, 1, length, stdout);
    }
    free(text);
    return status;
}

const struct subcommand show_subcommand = {
    .synopsis = "show [OPTION...]",
    .summary = "Print one line of what this process is really bound to: srun bind-policy show",
    .options = options,
    .count = COUNT(options),
    .run = run,
};
