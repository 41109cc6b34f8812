/* Questions about a finished node. */
#include "input/node/node.h"

#include "base/error.h"
#include "base/set.h"

#include <stdlib.h>

static const char *const part_names[] = {
    [LIBBIND_PART_CPU] = "CPUs",
    [LIBBIND_PART_CORE] = "cores",
    [LIBBIND_PART_PACKAGE] = "packages",
    [LIBBIND_PART_GPU] = "GPUs",
    [LIBBIND_PART_UNIT] = "Omni-Path units",
};

unsigned libbind_node_count(const struct libbind_node *node, enum libbind_part part)
{
    if (!node)
        return 0;
    switch (part) {
    case LIBBIND_PART_CPU:
        return node->cpu_count;
    case LIBBIND_PART_CORE:
        return node->core_count;
    case LIBBIND_PART_PACKAGE:
        return node->package_count;
    case LIBBIND_PART_GPU:
        return node->gpu_count;
    case LIBBIND_PART_UNIT:
        return node->unit_count;
    }
    return 0;
}

const char *libbind_node_gpu(const struct libbind_node *node, unsigned gpu,
                             enum libbind_gpu_field field)
{
    if (gpu >= libbind_node_count(node, LIBBIND_PART_GPU))
        return NULL;
    switch (field) {
    case LIBBIND_GPU_ADDRESS:
        return node->gpus[gpu].slot.address;
    case LIBBIND_GPU_FILE:
        return node->gpus[gpu].file;
    case LIBBIND_GPU_UUID:
        return node->gpus[gpu].uuid;
    }
    return "";
}

/* Returns the cores beside some GPUs or units. */
static struct set cores_beside(const struct libbind_node *node, enum libbind_part part,
                               const struct set *devices)
{
    struct set cores = {0};

    for (unsigned i = set_next(devices, 0); i != NONE; i = set_next(devices, i + 1)) {
        struct span span = part == LIBBIND_PART_GPU
                               ? node->gpus[i].slot.cores
                               : node->adapters[node->units[i].adapter].slot.cores;

        for (unsigned core = span.first; core < span_end(span); core++)
            set_add(&cores, core);
    }
    return cores;
}

char *libbind_node_cpus(const struct libbind_node *node, enum libbind_part part,
                        const char *indexes, struct libbind_error **error)
{
    struct set chosen;
    struct set cpus = {0};

    if (!node || (size_t)part >= COUNT_OF(part_names) || !indexes) {
        fail_null(error, __func__, "a node, a part and a list");
        return NULL;
    }

    unsigned count = libbind_node_count(node, part);
    if (set_parse(&chosen, indexes, count ? count : MAX_CPUS, part_names[part], error) < 0)
        return NULL;
    if (!count && set_count(&chosen)) {
        fail(error, LIBBIND_ERROR_INVALID, "the node has no %s", part_names[part]);
        return NULL;
    }
    if (part == LIBBIND_PART_GPU || part == LIBBIND_PART_UNIT)
        chosen = cores_beside(node, part, &chosen);
    for (unsigned i = 0; i < node->cpu_count; i++) {
        unsigned core = node->cpus[i].core;
        unsigned above = part == LIBBIND_PART_PACKAGE ? node->cores[core].package : core;

        if (set_has(&chosen, part == LIBBIND_PART_CPU ? i : above))
            set_add(&cpus, node->cpus[i].os);
    }
    return set_as_list(&cpus, error);
}

/* Each step outweighs any NUMA distance, which firmware gives in one byte. */
enum {
    MAX_NUMA_DISTANCE = 255,
    SAME_DOMAIN = 1,
    SAME_PACKAGE = SAME_DOMAIN + MAX_NUMA_DISTANCE + 1,
    OTHER_PACKAGE = SAME_PACKAGE + MAX_NUMA_DISTANCE + 1,
    FARTHEST = OTHER_PACKAGE + MAX_NUMA_DISTANCE,
};

static unsigned core_distance(const struct libbind_node *node, const struct core *a,
                              const struct core *b)
{
    unsigned numa = MAX_NUMA_DISTANCE;

    if (a->domain == b->domain)
        return SAME_DOMAIN;
    if (node->distances && a->memory != NONE && b->memory != NONE)
        numa = node->distances[a->memory * node->memory_count + b->memory];
    return (a->package == b->package ? SAME_PACKAGE : OTHER_PACKAGE) +
           least_of(numa, MAX_NUMA_DISTANCE);
}

/* Compares only the first and last core of each span, so that long spans cost no more. */
unsigned node_distance(const struct libbind_node *node, struct span a, struct span b)
{
    unsigned nearest = FARTHEST;

    if (span_meets(a, b))
        return 0;
    if (!a.count || !b.count)
        return FARTHEST;

    const unsigned from[] = {a.first, span_end(a) - 1};
    const unsigned to[] = {b.first, span_end(b) - 1};

    for (size_t i = 0; i < COUNT_OF(from); i++)
        for (size_t j = 0; j < COUNT_OF(to); j++)
            nearest =
                least_of(nearest, core_distance(node, &node->cores[from[i]], &node->cores[to[j]]));
    return nearest;
}

void libbind_node_free(struct libbind_node *node)
{
    if (!node)
        return;
    free(node->cpus);
    free(node->cores);
    free(node->memories);
    free(node->distances);
    free(node->gpus);
    free(node->adapters);
    free(node->adapter_list);
    free(node->units);
    free(node);
}
