/* Fabric adapters, as the topology has them, and the site's list of those that are eligible. */
#include "input/node/adapters.h"

#include "base/error.h"
#include "input/node/convert.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLASS_ETHERNET = 0x0200,
    PORT_ACTIVE = 4,
};

/* The list is kept as strings, one after another, ended by an empty one. */
bool adapter_is_eligible(const struct libbind_node *node, const struct adapter *adapter)
{
    char with_port[ADAPTER_NAME_SIZE + sizeof ":4294967295"];

    if (!node->adapter_list)
        return true;
    snprintf(with_port, sizeof with_port, "%s:%u", adapter->name, adapter->port);
    for (const char *pattern = node->adapter_list; *pattern; pattern += strlen(pattern) + 1)
        if (fnmatch(pattern, adapter->name, 0) == 0 || fnmatch(pattern, adapter->device, 0) == 0 ||
            (strchr(pattern, ':') && fnmatch(pattern, with_port, 0) == 0))
            return true;
    return false;
}

int libbind_node_set_adapters(struct libbind_node *node, const char *names,
                              struct libbind_error **error)
{
    static const char separators[] = ", \t\n";
    char *list = NULL;

    if (!node)
        return fail_null(error, __func__, "a node");
    if (names) {
        char *end = list = calloc(strlen(names) + 2, 1);

        if (!list)
            return fail_memory(error);
        while (*(names += strspn(names, separators))) {
            size_t length = strcspn(names, separators);

            end = (char *)mempcpy(end, names, length) + 1;
            names += length;
        }
    }
    free(node->adapter_list);
    node->adapter_list = list;
    for (unsigned i = 0; i < node->adapter_count; i++)
        node->adapters[i].eligible = adapter_is_eligible(node, &node->adapters[i]);
    return 0;
}

int adapter_add(struct libbind_node *node, const struct adapter *adapter,
                struct libbind_error **error)
{
    if (node->adapter_count == MAX_ADAPTERS)
        return fail(error, LIBBIND_ERROR_INVALID, "the node is past the limit of %d adapters",
                    MAX_ADAPTERS);

    struct adapter *adapters =
        realloc(node->adapters, (node->adapter_count + 1) * sizeof *adapters);
    if (!adapters)
        return fail_memory(error);
    node->adapters = adapters;
    adapters[node->adapter_count] = *adapter;
    adapters[node->adapter_count++].eligible = adapter_is_eligible(node, adapter);
    return 0;
}

/* Returns ADAPTER_INFINIBAND for a device of no particular kind, which may be no adapter at all. */
static enum adapter_kind kind_of(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

    if ((pci->vendor_id == 0x8086 && (pci->device_id == 0x24f0 || pci->device_id == 0x24f1)) ||
        (pci->vendor_id == 0x434e && pci->class_id >> 8 == CLASS_ETHERNET >> 8))
        return ADAPTER_OMNI_PATH;
    if (pci->vendor_id == 0x17db && pci->class_id == CLASS_ETHERNET)
        return ADAPTER_SLINGSHOT;
    if (pci->vendor_id == 0x1d0f && (pci->device_id & 0xfff0) == 0xefa0)
        return ADAPTER_EFA;
    return ADAPTER_INFINIBAND;
}

static hwloc_obj_t entry_of(hwloc_obj_t device, hwloc_obj_osdev_type_t type)
{
    hwloc_obj_t entry = device->io_first_child;

    while (entry && (entry->type != HWLOC_OBJ_OS_DEVICE || entry->attr->osdev.type != type))
        entry = entry->next_sibling;
    return entry;
}

/* Names reach paths and tasks' variables, so only what a kernel would give is taken. */
static int take_name(struct adapter *adapter, hwloc_obj_t entry, struct libbind_error **error)
{
    const char *name = entry->name ? entry->name : "";

    if (!adapter_name_is_valid(name))
        return fail(error, LIBBIND_ERROR_INVALID,
                    "the topology has an adapter named '%s', which no kernel would call it", name);
    memcpy(adapter->name, name, strlen(name) + 1);
    return 0;
}

bool adapter_name_is_valid(const char *name)
{
    size_t length = 0;

    while (length < ADAPTER_NAME_SIZE && name[length] > ' ' && name[length] <= '~' &&
           !strchr("/,", name[length]))
        length++;
    return length > 0 && length < ADAPTER_NAME_SIZE && !name[length];
}

static unsigned port_figure(hwloc_obj_t entry, unsigned port, const char *figure)
{
    char name[sizeof "Port4294967295State"];

    snprintf(name, sizeof name, "Port%u%s", port, figure);
    return sysfs_parse_number(hwloc_obj_get_info_by_name(entry, name));
}

/* An adapter is active if a port is, or if the topology has no state even for its first. */
static void find_port(struct adapter *adapter, hwloc_obj_t entry)
{
    unsigned port = 0;
    unsigned state;

    do
        state = port_figure(entry, ++port, "State");
    while (state != NONE && state != PORT_ACTIVE);
    adapter->active = state == PORT_ACTIVE || port == 1;
    adapter->port = state == PORT_ACTIVE ? port : 1;
}

static int add_openfabrics(struct conversion *conversion, hwloc_obj_t entry)
{
    hwloc_obj_t device = ancestor(entry, HWLOC_OBJ_PCI_DEVICE);
    struct adapter adapter = {
        .slot = slot_of(conversion->node, entry),
        .kind = device ? kind_of(device) : ADAPTER_INFINIBAND,
    };

    /* Soft RoCE over a Slingshot port is not a second adapter. */
    if (adapter.kind == ADAPTER_SLINGSHOT)
        return 0;
    if (take_name(&adapter, entry, conversion->error) < 0)
        return -1;
    memcpy(adapter.device, adapter.name, sizeof adapter.device);
    if (sysfs_parse_name(adapter.name, UNIT_PREFIX) != NONE)
        adapter.kind = ADAPTER_OMNI_PATH;
    find_port(&adapter, entry);
    /* hwloc does not record the link layer. Soft RoCE has no PCI class to tell by, and no LID. */
    if (adapter.kind == ADAPTER_INFINIBAND)
        adapter.ethernet = device ? device->attr->pcidev.class_id == CLASS_ETHERNET
                                  : port_figure(entry, adapter.port, "LID") == 0;
    return adapter_add(conversion->node, &adapter, conversion->error);
}

/* Returns the N of a Slingshot device's cxiN. Sites give its interface the same number, and the
 * driver counts in PCI order. */
static unsigned cxi_number(hwloc_topology_t topology, hwloc_obj_t device, const char *interface)
{
    static const char *const prefixes[] = {"hsn", "hsi"};
    unsigned number;

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if ((number = sysfs_parse_name(interface, prefixes[i])) != NONE)
            return number;
    number = 0;
    for (hwloc_obj_t other = NULL; (other = hwloc_get_next_pcidev(topology, other));)
        number += kind_of(other) == ADAPTER_SLINGSHOT && pci_order(other) < pci_order(device);
    return number;
}

/* Adds an adapter that has no OpenFabrics entry. An Omni-Path one is named with its unit. */
static int add_pci_device(struct conversion *conversion, hwloc_obj_t device)
{
    struct adapter adapter = {.kind = kind_of(device), .port = 1, .active = true};

    if (adapter.kind == ADAPTER_SLINGSHOT) {
        hwloc_obj_t interface = entry_of(device, HWLOC_OBJ_OSDEV_NETWORK);

        if (interface && take_name(&adapter, interface, conversion->error) < 0)
            return -1;
        snprintf(adapter.device, sizeof adapter.device, "cxi%u",
                 cxi_number(conversion->topology, device, adapter.name));
        if (!interface)
            memcpy(adapter.name, adapter.device, sizeof adapter.name);
    } else if (adapter.kind != ADAPTER_OMNI_PATH || entry_of(device, HWLOC_OBJ_OSDEV_OPENFABRICS)) {
        return 0;
    }
    adapter.slot = slot_of(conversion->node, device);
    return adapter_add(conversion->node, &adapter, conversion->error);
}

static int by_address(const void *a, const void *b)
{
    const struct adapter *left = a;
    const struct adapter *right = b;
    int order = strcmp(left->slot.address, right->slot.address);

    return order ? order : strverscmp(left->name, right->name);
}

int convert_adapters(struct conversion *conversion)
{
    struct libbind_node *node = conversion->node;

    for (hwloc_obj_t entry = NULL; (entry = hwloc_get_next_osdev(conversion->topology, entry));)
        if (entry->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS &&
            add_openfabrics(conversion, entry) < 0)
            return -1;
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(conversion->topology, device));)
        if (add_pci_device(conversion, device) < 0)
            return -1;
    if (node->adapter_count)
        qsort(node->adapters, node->adapter_count, sizeof *node->adapters, by_address);
    return units_from_adapters(node, conversion->error);
}
