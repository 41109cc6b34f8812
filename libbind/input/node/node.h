/* A machine as flat tables, with no pointer into hwloc, so that it can be cached and planned over
 * quickly. CPUs and cores are in hwloc's order, in which every object's cores are one span. */
#pragma once

#include "base/span.h"

#include <libbind.h>

struct cpu {
    unsigned os;
    unsigned core;
};

enum core_kind {
    CORE_PERFORMANCE, /* every core of a chip that has one kind */
    CORE_EFFICIENCY,
};

/* Packages, domains and L3s are each numbered from 0 in the order of their first cores. */
struct core {
    struct span cpus;
    unsigned package;
    unsigned domain; /* equal for cores with one package and the same local ordinary memory */
    unsigned l3;     /* NONE where there is none */
    enum core_kind kind;
    unsigned memory; /* its own NUMA node in `memories`, which may be of any kind; or NONE */
};

enum memory_kind {
    MEMORY_ORDINARY,
    MEMORY_HBM,
    MEMORY_OTHER, /* a GPU's, CXL, persistent, or without CPUs */
};

struct memory {
    unsigned os;
    enum memory_kind kind;
    struct span cores; /* those it is local to; may be empty */
};

enum {
    PCI_ADDRESS_SIZE = 20,
    GPU_FILE_SIZE = 32,
    GPU_NAME_SIZE = 64,
    ADAPTER_NAME_SIZE = 64, /* the kernel's IB_DEVICE_NAME_MAX */
    MAX_BRIDGES = 8,
    MAX_ADAPTERS = 1024,
    MAX_UNITS = 64,
    MAX_CONTEXTS = 65536, /* of one unit */
};

/* Where a PCI device sits. */
struct slot {
    char address[PCI_ADDRESS_SIZE]; /* "0000:d1:00.0"; empty if not known */
    struct span cores;              /* those it is local to; the whole node if not known */
    unsigned bridges[MAX_BRIDGES];  /* ids of the first bridges above it, host bridge first */
    unsigned bridge_count;
};

enum gpu_vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_COUNT,
};

struct gpu {
    struct slot slot;
    enum gpu_vendor vendor;
    unsigned partition; /* NONE for a whole device */
    unsigned number;    /* among the vendor's GPUs, in the order of the vendor's runtime */
    unsigned tiles;     /* the stacks of an Intel card; 1 for any other GPU */

    /* Each is empty if not known. */
    char file[GPU_FILE_SIZE];         /* "/dev/nvidia2", "/dev/dri/renderD128" */
    char display_file[GPU_FILE_SIZE]; /* "/dev/dri/card1", by which a site may name it instead */
    char uuid[GPU_NAME_SIZE];         /* "GPU-8f6d..." */
};

enum adapter_kind {
    ADAPTER_OMNI_PATH,
    ADAPTER_INFINIBAND, /* any other OpenFabrics device, RoCE included */
    ADAPTER_SLINGSHOT,
    ADAPTER_EFA,
};

struct adapter {
    struct slot slot;
    enum adapter_kind kind;
    char name[ADAPTER_NAME_SIZE];   /* "mlx5_0", "hfi1_0", "hsi2" */
    char device[ADAPTER_NAME_SIZE]; /* as libfabric names it: "mlx5_0", "cxi2"; may be empty */
    unsigned port;                  /* the first active one, from 1 */
    unsigned rate; /* of that port in Gb/s, for an active ADAPTER_INFINIBAND of a live node; or 0 */
    bool active;
    bool ethernet; /* an OpenFabrics port whose link layer is Ethernet */
    bool eligible; /* by the site's list; true where there is none */
};

/* Entry N is hfi1_N. */
struct unit {
    unsigned adapter; /* every unit is among the adapters too */
    unsigned contexts;
    unsigned free_contexts;
};

struct libbind_node {
    struct cpu *cpus;
    unsigned cpu_count;
    struct core *cores;
    unsigned core_count;
    unsigned package_count;
    unsigned domain_count;
    struct memory *memories; /* by OS number */
    unsigned memory_count;
    unsigned *distances; /* memory_count rows and columns, or NULL */
    struct gpu *gpus;    /* by vendor, then by number */
    unsigned gpu_count;
    struct adapter *adapters;
    unsigned adapter_count;
    char *adapter_list; /* the site's list of those that are eligible, or NULL */
    struct unit *units;
    unsigned unit_count;
    bool contexts_known;   /* false for a topology file, until the contexts are given */
    bool live;             /* it is this machine, and no contexts were given */
    bool devices_filtered; /* the caller had hwloc leave out PCI or OS devices */
};

/* Reads link states, units and free contexts again from sysfs. Does nothing unless `live`.
 * Adapters and units keep their indexes, but the two tables may grow and move. */
int node_refresh(struct libbind_node *node, struct libbind_error **error);

/* Marks a new node, or NULL, as this machine and refreshes it. If that fails, it frees the node and
 * returns NULL. */
struct libbind_node *node_make_live(struct libbind_node *node, struct libbind_error **error);

/* Returns how far apart two runs of cores are, for comparing only: 0 where they meet, and more for
 * another domain, another package, and greater NUMA distance. */
unsigned node_distance(const struct libbind_node *node, struct span a, struct span b);
