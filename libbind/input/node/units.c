/* The table of Omni-Path units. */
#include "input/node/adapters.h"

#include "base/error.h"
#include "input/node/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the adapter that is named for the next unit, or else the first that is named for none, or
 * else NONE. */
static unsigned next_adapter(const struct libbind_node *node)
{
    unsigned unnamed = NONE;

    for (unsigned i = 0; i < node->adapter_count; i++) {
        unsigned unit = sysfs_parse_name(node->adapters[i].device, UNIT_PREFIX);

        if (node->adapters[i].kind != ADAPTER_OMNI_PATH)
            continue;
        if (unit == node->unit_count)
            return i;
        if (unit == NONE && unnamed == NONE)
            unnamed = i;
    }
    return unnamed;
}

int unit_add(struct libbind_node *node, struct span cores, struct libbind_error **error)
{
    if (node->unit_count == MAX_UNITS)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "the node is past the limit of %d Omni-Path units", MAX_UNITS);

    struct unit *units = realloc(node->units, (node->unit_count + 1) * sizeof *units);
    if (!units)
        return fail_memory(error);
    node->units = units;

    unsigned index = next_adapter(node);
    if (index == NONE) {
        struct adapter missing = {.slot.cores = cores, .kind = ADAPTER_OMNI_PATH, .port = 1};

        index = node->adapter_count;
        if (adapter_add(node, &missing, error) < 0)
            return -1;
    }

    struct adapter *adapter = &node->adapters[index];
    snprintf(adapter->device, sizeof adapter->device, UNIT_PREFIX "%u", node->unit_count);
    if (!*adapter->name)
        memcpy(adapter->name, adapter->device, sizeof adapter->name);
    adapter->eligible = adapter_is_eligible(node, adapter);
    units[node->unit_count++] = (struct unit){.adapter = index};
    return 0;
}

/* An adapter waits for its unit while it is named for a later one, or for none. */
int units_from_adapters(struct libbind_node *node, struct libbind_error **error)
{
    for (unsigned i = 0; i < node->adapter_count; i++)
        while (node->adapters[i].kind == ADAPTER_OMNI_PATH &&
               sysfs_parse_name(node->adapters[i].device, UNIT_PREFIX) >= node->unit_count)
            if (unit_add(node, (struct span){0, node->core_count}, error) < 0)
                return -1;
    return 0;
}

static int check_contexts(const struct libbind_node *node, const unsigned *contexts, unsigned units,
                          struct libbind_error **error)
{
    if (units > MAX_UNITS)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "contexts were given for %u Omni-Path units; the limit is %d", units,
                    MAX_UNITS);
    if (units != 1 && units < node->unit_count)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "contexts were given for %u Omni-Path units, and the node has %u. Give one "
                    "number for all of them, or one for each, with 0 for a unit that is down",
                    units, node->unit_count);
    for (unsigned i = 0; i < units; i++)
        if (contexts[i] > MAX_CONTEXTS)
            return fail(error, LIBBIND_ERROR_INVALID, "%u contexts is past the limit of %d a unit",
                        contexts[i], MAX_CONTEXTS);
    return 0;
}

int libbind_node_set_contexts(struct libbind_node *node, const unsigned *contexts, unsigned units,
                              struct libbind_error **error)
{
    if (!node || (units && !contexts))
        return fail_null(error, __func__, "a node and its contexts");
    if (check_contexts(node, contexts, units, error) < 0)
        return -1;
    while (node->unit_count < units)
        if (unit_add(node, (struct span){0, node->core_count}, error) < 0)
            return -1;
    for (unsigned i = 0; i < node->unit_count; i++) {
        struct unit *unit = &node->units[i];

        unit->contexts = unit->free_contexts = contexts[units == 1 ? 0 : i];
        node->adapters[unit->adapter].active = unit->contexts > 0;
    }
    node->contexts_known = true;
    node->live = false;
    return 0;
}

unsigned libbind_node_unit(const struct libbind_node *node, unsigned unit,
                           enum libbind_unit_field field)
{
    if (unit >= libbind_node_count(node, LIBBIND_PART_UNIT))
        return 0;
    switch (field) {
    case LIBBIND_UNIT_ACTIVE:
        return node->adapters[node->units[unit].adapter].active;
    case LIBBIND_UNIT_CONTEXTS:
        return node->units[unit].contexts;
    case LIBBIND_UNIT_FREE_CONTEXTS:
        return node->units[unit].free_contexts;
    }
    return 0;
}
