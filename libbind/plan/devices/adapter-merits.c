#include "plan/devices/adapter-merits.h"

enum flaw {
    FLAW_NONE,
    FLAW_DOWN,
    FLAW_UNLISTED,
    FLAW_ETHERNET,
    FLAW_OTHER_FABRIC,
    FLAW_SLOW,
    FLAW_COUNT,
};

static const char *const flaw_names[FLAW_COUNT] = {
    [FLAW_DOWN] = "down",
    [FLAW_UNLISTED] = "not on the site's list",
    [FLAW_ETHERNET] = "Ethernet",
    [FLAW_OTHER_FABRIC] = "not on the node's main fabric",
    [FLAW_SLOW] = "at most half as fast as another",
};

unsigned adapters_active(const struct libbind_node *node)
{
    unsigned count = 0;

    for (unsigned i = 0; i < node->adapter_count; i++)
        count += node->adapters[i].active;
    return count;
}

/* Nobody fits Omni-Path, Slingshot or EFA but for the compute fabric, whereas beside one of them an
 * InfiniBand port usually serves storage, and beside that an Ethernet one management. */
static unsigned standing(const struct adapter *adapter)
{
    if (adapter->kind != ADAPTER_INFINIBAND)
        return 2;
    return adapter->ethernet ? 0 : 1;
}

static enum flaw flaw_of(const struct libbind_node *node, const struct adapter *adapter,
                         const struct adapter *best)
{
    if (!adapter->active)
        return FLAW_DOWN;
    if (node->adapter_list)
        return adapter->eligible ? FLAW_NONE : FLAW_UNLISTED;
    if (standing(adapter) < standing(best))
        return adapter->ethernet ? FLAW_ETHERNET : FLAW_OTHER_FABRIC;
    return adapter->rate && adapter->rate <= best->rate / 2 ? FLAW_SLOW : FLAW_NONE;
}

static bool outranks(const struct adapter *a, const struct adapter *b)
{
    if (a->active != b->active)
        return a->active;
    return standing(a) != standing(b) ? standing(a) > standing(b) : a->rate > b->rate;
}

void adapters_usable(const struct libbind_node *node, struct notes *notes, struct set *usable)
{
    const struct adapter *best = node->adapters;
    struct text names[FLAW_COUNT] = {0};

    for (unsigned i = 1; i < node->adapter_count; i++) {
        if (outranks(&node->adapters[i], best))
            best = &node->adapters[i];
    }
    for (unsigned i = 0; i < node->adapter_count; i++) {
        enum flaw flaw = flaw_of(node, &node->adapters[i], best);

        if (flaw == FLAW_NONE)
            set_add(usable, i);
        else
            text_add_item(&names[flaw], "%s", node->adapters[i].name);
    }
    for (enum flaw flaw = FLAW_DOWN; flaw < FLAW_COUNT; flaw++) {
        if (names[flaw].length)
            note_reason(notes, "adapters-unused", "adapters not used (%s): %s", flaw_names[flaw],
                        text_string(&names[flaw]));
        text_drop(&names[flaw], &notes->failed);
    }
}

static unsigned shared_bridges(const struct slot *a, const struct slot *b)
{
    unsigned count = 0;

    while (count < a->bridge_count && count < b->bridge_count &&
           a->bridges[count] == b->bridges[count])
        count++;
    return count;
}

/* All in one domain are equally near, even where the topology puts a device under one of its
 * caches. */
uint64_t adapter_remoteness(const struct libbind_node *node, const struct slot *from,
                            const struct slot *to)
{
    bool beside = from->cores.count && to->cores.count &&
                  node->cores[from->cores.first].domain == node->cores[to->cores.first].domain;
    uint64_t distance = beside ? 0 : node_distance(node, from->cores, to->cores);

    return distance << 32 | (MAX_BRIDGES - shared_bridges(from, to));
}
