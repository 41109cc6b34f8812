/* Checks a cached node's indexes before use. The cache's owner and checksum vouch for the rest. */
#include "input/node/cache-format.h"

#include "base/set.h"

#include <string.h>

#define ENDS(string) (memchr(string, '\0', sizeof(string)) != NULL)

static bool span_fits(struct span span, unsigned count)
{
    return span.first <= count && span.count <= count - span.first;
}

static bool core_fits(const struct libbind_node *node, const struct core *core)
{
    return span_fits(core->cpus, node->cpu_count) && core->package < node->package_count &&
           core->domain < node->domain_count && (core->l3 == NONE || core->l3 < node->core_count) &&
           (core->memory == NONE || core->memory < node->memory_count);
}

static bool slot_fits(const struct libbind_node *node, const struct slot *slot)
{
    return ENDS(slot->address) && span_fits(slot->cores, node->core_count) &&
           slot->bridge_count <= MAX_BRIDGES;
}

static bool gpu_fits(const struct libbind_node *node, const struct gpu *gpu)
{
    return slot_fits(node, &gpu->slot) && (unsigned)gpu->vendor < VENDOR_COUNT && ENDS(gpu->file) &&
           ENDS(gpu->display_file) && ENDS(gpu->uuid);
}

static bool adapter_fits(const struct libbind_node *node, const struct adapter *adapter)
{
    return slot_fits(node, &adapter->slot) && (unsigned)adapter->kind <= ADAPTER_EFA &&
           ENDS(adapter->name) && ENDS(adapter->device);
}

bool node_is_in_bounds(const struct libbind_node *node)
{
    bool fits = node->cpu_count && node->package_count <= node->core_count &&
                node->domain_count <= node->core_count && node->gpu_count <= MAX_GPUS &&
                node->adapter_count <= MAX_ADAPTERS && node->unit_count <= MAX_UNITS;

    for (unsigned i = 0; i < node->cpu_count; i++)
        fits &= node->cpus[i].os < MAX_CPUS && node->cpus[i].core < node->core_count;
    for (unsigned i = 0; i < node->core_count; i++)
        fits &= core_fits(node, &node->cores[i]);
    for (unsigned i = 0; i < node->memory_count; i++)
        fits &= node->memories[i].os < MAX_MEMORY_NODES &&
                span_fits(node->memories[i].cores, node->core_count);
    for (unsigned i = 0; i < node->gpu_count; i++)
        fits &= gpu_fits(node, &node->gpus[i]);
    for (unsigned i = 0; i < node->adapter_count; i++)
        fits &= adapter_fits(node, &node->adapters[i]);
    for (unsigned i = 0; i < node->unit_count; i++)
        fits &= node->units[i].adapter < node->adapter_count;
    return fits;
}
