/* What changes while a machine runs: links and free contexts. */
#include "input/node/adapters.h"

#include "base/strings.h"
#include "input/node/source.h"
#include "input/node/sysfs.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPENFABRICS "/sys/class/infiniband/"
#define PCI_DEVICES "/sys/bus/pci/devices/"

enum {
    PORT_ACTIVE = 4,
    PHYSICAL_LINK_UP = 5,
    UNIT_PORTS = 2,
};

static void refresh_ports(struct adapter *adapter, struct sysfs *sysfs)
{
    unsigned port = 0;
    unsigned state;

    do
        state = sysfs_number(sysfs, OPENFABRICS "%s/ports/%u/state", adapter->name, ++port);
    while (state != NONE && state != PORT_ACTIVE);
    adapter->active = state == PORT_ACTIVE;
    adapter->port = adapter->active ? port : 1;
    adapter->rate = 0;
    if (!adapter->active || adapter->kind != ADAPTER_INFINIBAND)
        return;

    unsigned rate = sysfs_number(sysfs, OPENFABRICS "%s/ports/%u/rate", adapter->name, port);
    adapter->rate = rate == NONE ? 0 : rate;
    adapter->ethernet = after_start(
        sysfs_text(sysfs, OPENFABRICS "%s/ports/%u/link_layer", adapter->name, port), "Ethernet");
}

static void copy_name(const char *name, void *destination)
{
    if (adapter_name_is_valid(name))
        memcpy(destination, name, strlen(name) + 1);
}

/* hwloc does not know the cxi device, and sites rename the interface late in booting. */
static void refresh_slingshot(struct adapter *adapter, struct sysfs *sysfs)
{
    const char *address = adapter->slot.address;

    sysfs_list(sysfs, copy_name, adapter->device, PCI_DEVICES "%s/cxi", address);
    sysfs_list(sysfs, copy_name, adapter->name, PCI_DEVICES "%s/net", address);
    adapter->active = after_start(
        sysfs_text(sysfs, PCI_DEVICES "%s/net/%s/operstate", address, adapter->name), "up");
}

static int refresh_adapters(struct libbind_node *node, const char *root,
                            struct libbind_error **error)
{
    struct sysfs sysfs = {.root = root};

    for (unsigned i = 0; i < node->adapter_count; i++) {
        struct adapter *adapter = &node->adapters[i];

        if (adapter->kind == ADAPTER_SLINGSHOT)
            refresh_slingshot(adapter, &sysfs);
        else if (adapter->kind != ADAPTER_OMNI_PATH)
            refresh_ports(adapter, &sysfs);
        adapter->eligible = adapter_is_eligible(node, adapter);
    }
    return sysfs_check(&sysfs, error);
}

/* Returns the length of a unit's directory without its number. libpsm2 drops whatever follows the
 * last underscore, if that starts with a digit. */
static int stem_length(const char *unit_path)
{
    const char *underscore = strrchr(unit_path, '_');
    bool numbered = underscore && isdigit((unsigned char)underscore[1]);

    return numbered ? (int)(underscore + 1 - unit_path) : (int)strlen(unit_path);
}

static struct span cores_of_memory(const struct libbind_node *node, unsigned os)
{
    for (unsigned i = 0; i < node->memory_count; i++)
        if (node->memories[i].os == os && node->memories[i].cores.count)
            return node->memories[i].cores;
    return (struct span){0, node->core_count};
}

/* A CN5000 has two ports, and often a link on only one. Its driver counts contexts for each port,
 * and gives their sum for the unit. */
static void refresh_unit(struct libbind_node *node, struct sysfs *sysfs, unsigned number,
                         unsigned contexts)
{
    struct unit *unit = &node->units[number];
    struct adapter *adapter = &node->adapters[unit->adapter];
    unsigned free_contexts = sysfs_number(sysfs, "%u/nfreectxts", number);
    unsigned linked = 0;

    for (unsigned port = 1; port <= UNIT_PORTS; port++) {
        unsigned lid = sysfs_number(sysfs, "%u/ports/%u/lid", number, port);

        if (lid == 0 || lid == NONE ||
            sysfs_number(sysfs, "%u/ports/%u/phys_state", number, port) != PHYSICAL_LINK_UP)
            continue;
        if (linked++ == 0)
            adapter->port = port;
    }

    unsigned own =
        linked == 1 ? sysfs_number(sysfs, "%u/ports/%u/num_ctxts", number, adapter->port) : NONE;
    if (own != NONE) {
        contexts = own;
        free_contexts = sysfs_number(sysfs, "%u/ports/%u/num_freectxts", number, adapter->port);
    }
    unit->contexts = contexts <= MAX_CONTEXTS ? contexts : 0;
    unit->free_contexts = least_of(free_contexts, unit->contexts);
    adapter->active = unit->contexts && linked;
}

static int refresh_units(struct libbind_node *node, const char *root, const char *unit_path,
                         struct libbind_error **error)
{
    char stem[PATH_MAX]; /* such as "/sys/class/infiniband/hfi1_", which a unit's number follows */
    struct sysfs sysfs = {.root = stem};

    snprintf(stem, sizeof stem, "%s%.*s", root, stem_length(unit_path), unit_path);
    for (unsigned number = 0; number < MAX_UNITS; number++) {
        unsigned contexts = sysfs_number(&sysfs, "%u/nctxts", number);

        if (number == node->unit_count) {
            if (contexts == NONE)
                break;

            unsigned memory = sysfs_number(&sysfs, "%u/device/numa_node", number);
            if (sysfs_check(&sysfs, error) < 0 ||
                unit_add(node, cores_of_memory(node, memory), error) < 0)
                return -1;
        }
        refresh_unit(node, &sysfs, number, contexts);
    }
    node->contexts_known = true;
    return sysfs_check(&sysfs, error);
}

int node_refresh(struct libbind_node *node, struct libbind_error **error)
{
    if (!node->live)
        return 0;

    const char *root = source_from_environment().root;
    const char *unit_path = getenv("HFI_SYSFS_PATH");

    if (root && refresh_adapters(node, root, error) < 0)
        return -1;
    if (unit_path && *unit_path)
        return refresh_units(node, "", unit_path, error);
    return root ? refresh_units(node, root, OPENFABRICS UNIT_PREFIX "0", error) : 0;
}

struct libbind_node *node_make_live(struct libbind_node *node, struct libbind_error **error)
{
    if (!node)
        return NULL;
    node->live = true;
    if (node_refresh(node, error) == 0)
        return node;
    libbind_node_free(node);
    return NULL;
}
