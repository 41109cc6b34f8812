#include "input/node/convert.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

int topology_new(hwloc_topology_t *topology, unsigned long flags, struct libbind_error **error)
{
    /* x86 binds the caller to each CPU in turn, other jobs' included. pci repeats what the Linux
     * component finds, slowly. The rest call GPU drivers, and wait for ever on one that is stuck.
     */
    static const char *const unwanted[] = {"x86",  "pci",    "cuda", "nvml",
                                           "rsmi", "opencl", "gl",   "levelzero"};

    if (hwloc_topology_init(topology) < 0)
        return fail_system(error, "cannot start hwloc");
    /* This fails only for a component that is not installed. */
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    hwloc_topology_set_flags(*topology, flags);
    hwloc_topology_set_io_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    /* Which PCI classes are important depends on hwloc's release. */
    hwloc_topology_set_type_filter(*topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    return 0;
}

uint64_t pci_order(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

    return (uint64_t)pci->domain << 16 | (unsigned)(pci->bus << 8 | pci->dev << 3 | pci->func);
}

static void find_bridges(struct slot *slot, hwloc_obj_t object)
{
    unsigned depth = 0;

    for (hwloc_obj_t above = object; above; above = above->parent)
        depth += above->type == HWLOC_OBJ_BRIDGE;
    slot->bridge_count = least_of(depth, MAX_BRIDGES);
    for (hwloc_obj_t above = object; above; above = above->parent)
        if (above->type == HWLOC_OBJ_BRIDGE && --depth < MAX_BRIDGES)
            slot->bridges[depth] = above->logical_index;
}

struct slot slot_of(const struct libbind_node *node, hwloc_obj_t object)
{
    struct slot slot = {0};
    hwloc_obj_t device = ancestor(object, HWLOC_OBJ_PCI_DEVICE);

    if (device) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        snprintf(slot.address, sizeof slot.address, "%04x:%02x:%02x.%x", pci->domain, pci->bus,
                 pci->dev, pci->func);
    }
    find_bridges(&slot, object);
    for (; object && !slot.cores.count; object = object->parent)
        if (hwloc_obj_type_is_normal(object->type))
            slot.cores = cores_in(node, object);
    if (!slot.cores.count)
        slot.cores.count = node->core_count;
    return slot;
}

struct libbind_node *convert(struct conversion *conversion)
{
    conversion->node = calloc(1, sizeof *conversion->node);
    if (!conversion->node) {
        fail_memory(conversion->error);
        return NULL;
    }
    if (convert_cores(conversion) < 0 || convert_kinds(conversion) < 0 ||
        convert_memories(conversion) < 0 || convert_gpus(conversion) < 0 ||
        convert_adapters(conversion) < 0 ||
        (conversion->sysfs && sysfs_check(conversion->sysfs, conversion->error) < 0)) {
        libbind_node_free(conversion->node);
        conversion->node = NULL;
    }
    return conversion->node;
}

static bool keeps(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    enum hwloc_type_filter_e filter;

    return hwloc_topology_get_type_filter(topology, type, &filter) == 0 &&
           filter != HWLOC_TYPE_FILTER_KEEP_NONE;
}

struct libbind_node *libbind_node_from_hwloc(struct hwloc_topology *topology,
                                             struct libbind_error **error)
{
    if (!topology) {
        fail_null(error, __func__, "a topology");
        return NULL;
    }
    if (hwloc_topology_abi_check(topology) < 0) {
        fail(error, LIBBIND_ERROR_INVALID, "another release of hwloc made the topology");
        return NULL;
    }

    struct sysfs sysfs = {.root = ""};
    bool here = hwloc_topology_is_thissystem(topology);
    struct libbind_node *node = convert(
        &(struct conversion){.topology = topology, .sysfs = here ? &sysfs : NULL, .error = error});

    if (node)
        node->devices_filtered =
            !keeps(topology, HWLOC_OBJ_PCI_DEVICE) || !keeps(topology, HWLOC_OBJ_OS_DEVICE);
    return here ? node_make_live(node, error) : node;
}
