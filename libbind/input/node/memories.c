/* NUMA nodes, their kinds and distances, and the domains that follow from them. */
#include "input/node/convert.h"

#include "base/error.h"
#include "base/set.h"

#include <stdlib.h>
#include <string.h>

/* What decides a memory's kind, beside each entry of the node's table. */
struct evidence {
    hwloc_obj_t object;
    uint64_t bandwidth; /* 0 if not known */
    bool empty;
    bool has_cpus; /* hwloc lends a node without CPUs those of its neighbour */
};

static int by_os_number(const void *a, const void *b)
{
    unsigned left = ((const struct evidence *)a)->object->os_index;
    unsigned right = ((const struct evidence *)b)->object->os_index;

    return (left > right) - (left < right);
}

static uint64_t bandwidth_of(hwloc_topology_t topology, hwloc_obj_t object)
{
#if HWLOC_API_VERSION >= 0x20300
    struct hwloc_location initiator;
    hwloc_uint64_t value;

    if (hwloc_memattr_get_best_initiator(topology, HWLOC_MEMATTR_ID_BANDWIDTH, object, 0,
                                         &initiator, &value) == 0)
        return value;
#else
    (void)topology;
    (void)object;
#endif
    return 0;
}

static void gather_evidence(struct conversion *conversion, struct evidence *evidence,
                            unsigned count)
{
    struct sysfs *sysfs = conversion->sysfs;
    const char *list = sysfs ? sysfs_text(sysfs, "/sys/devices/system/node/has_cpu") : NULL;
    struct set with_cpus = {0};
    bool listed = list && set_parse(&with_cpus, list, MAX_MEMORY_NODES, "has_cpu", NULL) == 0;
    bool sized = hwloc_get_root_obj(conversion->topology)->total_memory > 0;

    for (unsigned i = 0; i < count; i++) {
        hwloc_obj_t object = hwloc_get_obj_by_type(conversion->topology, HWLOC_OBJ_NUMANODE, i);

        evidence[i] = (struct evidence){
            .object = object,
            .bandwidth = bandwidth_of(conversion->topology, object),
            .empty = sized && !object->attr->numanode.local_memory,
            .has_cpus = !listed || set_has(&with_cpus, object->os_index),
        };
    }
    qsort(evidence, count, sizeof *evidence, by_os_number);
}

static bool has_subtype(hwloc_obj_t object, const char *subtype)
{
    return object->subtype && strcmp(object->subtype, subtype) == 0;
}

/* Returns the bandwidth of the ordinary memory that shares cores with memory `index`, or 0. The
 * kernel numbers the nodes that have CPUs first. */
static uint64_t ordinary_bandwidth(const struct libbind_node *node, const struct evidence *evidence,
                                   unsigned index)
{
    for (unsigned i = 0; i < index; i++)
        if (node->memories[i].kind == MEMORY_ORDINARY &&
            span_meets(node->memories[i].cores, node->memories[index].cores))
            return evidence[i].bandwidth;
    return 0;
}

static enum memory_kind kind_of(const struct libbind_node *node, const struct evidence *evidence,
                                unsigned index)
{
    const struct evidence *own = &evidence[index];
    hwloc_obj_t object = own->object;
    bool plain = !object->subtype || has_subtype(object, "DRAM");

    if (own->empty)
        return MEMORY_OTHER;
    if (has_subtype(object, "HBM") || has_subtype(object, "MCDRAM"))
        return MEMORY_HBM;
    /* Firmware marks both HBM and CXL memory as SPM, for a specific purpose. */
    if (!node->memories[index].cores.count || hwloc_obj_get_info_by_name(object, "CXLDevice") ||
        !(plain || has_subtype(object, "SPM")))
        return MEMORY_OTHER;

    uint64_t usual = own->bandwidth ? ordinary_bandwidth(node, evidence, index) : 0;
    if (usual && own->bandwidth > usual + usual / 4)
        return MEMORY_HBM;
    if (own->bandwidth < usual - usual / 4 || !plain || !own->has_cpus ||
        hwloc_obj_get_info_by_name(object, "DAXDevice"))
        return MEMORY_OTHER;
    return MEMORY_ORDINARY;
}

/* Where no memory is ordinary, takes that of another kind as such. */
static void promote(struct libbind_node *node, enum memory_kind kind)
{
    for (unsigned i = 0; i < node->memory_count; i++)
        if (node->memories[i].kind == MEMORY_ORDINARY)
            return;
    for (unsigned i = 0; i < node->memory_count; i++)
        if (node->memories[i].kind == kind)
            node->memories[i].kind = MEMORY_ORDINARY;
}

static int add_memories(struct conversion *conversion, const struct evidence *evidence,
                        unsigned count)
{
    struct libbind_node *node = conversion->node;

    for (unsigned i = 0; i < count; i++) {
        hwloc_obj_t place = evidence[i].object;
        unsigned os = place->os_index;

        if (os >= MAX_MEMORY_NODES)
            return fail(conversion->error, LIBBIND_ERROR_INVALID,
                        "the topology has a NUMA node numbered %u; the limit is %d nodes, from 0",
                        os, MAX_MEMORY_NODES);
        if (i > 0 && os == node->memories[i - 1].os)
            return fail(conversion->error, LIBBIND_ERROR_INVALID,
                        "the topology has two NUMA nodes numbered %u", os);
        while (hwloc_obj_type_is_memory(place->type))
            place = place->parent;
        node->memories[i] = (struct memory){.os = os, .cores = cores_in(node, place)};
        node->memories[i].kind = kind_of(node, evidence, i);
    }
    node->memory_count = count;
    promote(node, MEMORY_HBM);
    promote(node, MEMORY_OTHER);
    return 0;
}

/* Gives each core the memory that is local to the fewest cores: the lowest-numbered among equals,
 * and only an ordinary one if `ordinary`. */
static void find_own_memories(struct libbind_node *node, bool ordinary)
{
    for (unsigned i = 0; i < node->memory_count; i++) {
        struct span cores = node->memories[i].cores;

        if (ordinary && node->memories[i].kind != MEMORY_ORDINARY)
            continue;
        for (unsigned core = cores.first; core < span_end(cores); core++) {
            unsigned *own = &node->cores[core].memory;

            if (*own == NONE || cores.count < node->memories[*own].cores.count)
                *own = i;
        }
    }
}

/* Localities nest, so two cores with the same narrowest ordinary memory share all the others. */
static void find_domains(struct libbind_node *node)
{
    /* By memory, and last for none: the latest core seen with it. A package is one run of cores. */
    const struct core *latest[MAX_MEMORY_NODES + 1] = {0};

    find_own_memories(node, true);
    for (struct core *core = node->cores; core < node->cores + node->core_count; core++) {
        const struct core **like = &latest[core->memory == NONE ? MAX_MEMORY_NODES : core->memory];

        core->domain =
            *like && (*like)->package == core->package ? (*like)->domain : node->domain_count++;
        *like = core;
    }
    find_own_memories(node, false);
}

static int copy_distances(struct conversion *conversion, const struct hwloc_distances_s *matrix)
{
    struct libbind_node *node = conversion->node;
    unsigned count = node->memory_count;
    unsigned index_of[MAX_MEMORY_NODES];

    node->distances = calloc((size_t)count * count, sizeof *node->distances);
    if (!node->distances)
        return fail_memory(conversion->error);
    for (unsigned i = 0; i < count; i++)
        index_of[node->memories[i].os] = i;
    for (unsigned from = 0; from < count; from++) {
        unsigned *row = &node->distances[index_of[matrix->objs[from]->os_index] * count];

        for (unsigned to = 0; to < count; to++) {
            hwloc_uint64_t value = matrix->values[from * count + to];
            row[index_of[matrix->objs[to]->os_index]] = value < NONE ? (unsigned)value : NONE;
        }
    }
    return 0;
}

static int find_distances(struct conversion *conversion)
{
    struct hwloc_distances_s *matrix;
    unsigned found = 1;
    int result = 0;

    if (hwloc_distances_get_by_type(conversion->topology, HWLOC_OBJ_NUMANODE, &found, &matrix,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) < 0)
        return fail_system(conversion->error, "cannot get the NUMA distances");
    if (!found)
        return 0;
    if (matrix->nbobjs == conversion->node->memory_count)
        result = copy_distances(conversion, matrix);
    hwloc_distances_release(conversion->topology, matrix);
    return result;
}

int convert_memories(struct conversion *conversion)
{
    struct libbind_node *node = conversion->node;
    unsigned count = hwloc_get_nbobjs_by_depth(conversion->topology, HWLOC_TYPE_DEPTH_NUMANODE);

    if (!count)
        return fail(conversion->error, LIBBIND_ERROR_INVALID, "the topology has no memory");
    node->memories = calloc(count, sizeof *node->memories);

    struct evidence *evidence = node->memories ? calloc(count, sizeof *evidence) : NULL;
    if (!evidence)
        return fail_memory(conversion->error);
    gather_evidence(conversion, evidence, count);

    int result = add_memories(conversion, evidence, count);
    free(evidence);
    if (result < 0)
        return -1;
    find_domains(node);
    return find_distances(conversion);
}
