/* Holds tables that came from a file to what conversion would have made. */
#include "input/node/snapshot.h"

#include "base/set.h"
#include "input/node/adapters.h"

#include <string.h>

static bool span_fits(struct span span, unsigned count)
{
    return span.first <= count && span.count <= count - span.first;
}

/* Says whether `number` is one of the `count` met so far or the next, which it then counts. */
static bool in_order(unsigned number, unsigned *count)
{
    *count += number == *count;
    return number < *count;
}

static bool cpus_are_sound(const struct libbind_node *node)
{
    struct set met = {0};
    unsigned cpu = 0;

    for (unsigned core = 0; core < node->core_count; core++) {
        struct span cpus = node->cores[core].cpus;

        if (cpus.first != cpu || !cpus.count || !span_fits(cpus, node->cpu_count))
            return false;
        for (; cpu < span_end(cpus); cpu++) {
            unsigned os = node->cpus[cpu].os;

            if (os >= MAX_CPUS || set_has(&met, os) || node->cpus[cpu].core != core)
                return false;
            set_add(&met, os);
        }
    }
    return cpu > 0 && cpu == node->cpu_count;
}

static bool cores_are_sound(const struct libbind_node *node)
{
    unsigned packages = 0;
    unsigned domains = 0;
    unsigned earlier_domains = 0; /* those of earlier packages */
    unsigned l3s = 0;

    for (const struct core *core = node->cores; core < node->cores + node->core_count; core++) {
        if (core->package == packages)
            earlier_domains = domains;
        if (!in_order(core->package, &packages) || core->package != packages - 1 ||
            !in_order(core->domain, &domains) || core->domain < earlier_domains ||
            (core->l3 != NONE && !(in_order(core->l3, &l3s) && core->l3 == l3s - 1)) ||
            (unsigned)core->kind > CORE_EFFICIENCY ||
            (core->memory != NONE && core->memory >= node->memory_count))
            return false;
    }
    return packages == node->package_count && domains == node->domain_count;
}

static bool memories_are_sound(const struct libbind_node *node)
{
    bool ordinary = false;

    for (unsigned i = 0; i < node->memory_count; i++) {
        const struct memory *memory = &node->memories[i];

        if (memory->os >= MAX_MEMORY_NODES || (i > 0 && memory->os <= memory[-1].os) ||
            (unsigned)memory->kind > MEMORY_OTHER || !span_fits(memory->cores, node->core_count))
            return false;
        ordinary |= memory->kind == MEMORY_ORDINARY;
    }
    return ordinary;
}

static bool slot_is_sound(const struct libbind_node *node, const struct slot *slot)
{
    return memchr(slot->address, '\0', sizeof slot->address) &&
           !slot->address[strspn(slot->address, "0123456789abcdef:.")] && slot->cores.count &&
           span_fits(slot->cores, node->core_count) && slot->bridge_count <= MAX_BRIDGES;
}

static bool gpus_are_sound(const struct libbind_node *node)
{
    unsigned numbers[VENDOR_COUNT] = {0};

    for (unsigned i = 0; i < node->gpu_count; i++) {
        const struct gpu *gpu = &node->gpus[i];

        if (!slot_is_sound(node, &gpu->slot) || (unsigned)gpu->vendor >= VENDOR_COUNT ||
            (i > 0 && gpu->vendor < gpu[-1].vendor) || gpu->number != numbers[gpu->vendor]++ ||
            (gpu->partition != NONE && gpu->partition >= node->gpu_count) || gpu->tiles < 1 ||
            gpu->tiles > 2 || gpu->file[GPU_FILE_SIZE - 1] ||
            gpu->display_file[GPU_FILE_SIZE - 1] || gpu->uuid[GPU_NAME_SIZE - 1])
            return false;
    }
    return node->gpu_count <= MAX_GPUS;
}

/* Reading any other byte as a bool is undefined. */
static bool is_bool(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool adapters_are_sound(const struct libbind_node *node)
{
    for (unsigned i = 0; i < node->adapter_count; i++) {
        const struct adapter *adapter = &node->adapters[i];

        if (!slot_is_sound(node, &adapter->slot) || (unsigned)adapter->kind > ADAPTER_EFA ||
            !adapter_name_is_valid(adapter->name) || !adapter_name_is_valid(adapter->device) ||
            !adapter->port || !is_bool(&adapter->active) || !is_bool(&adapter->ethernet) ||
            !is_bool(&adapter->eligible))
            return false;
    }
    return node->adapter_count <= MAX_ADAPTERS;
}

static bool units_are_sound(const struct libbind_node *node)
{
    struct set met = {0};

    for (unsigned i = 0; i < node->unit_count; i++) {
        const struct unit *unit = &node->units[i];

        if (unit->adapter >= node->adapter_count || set_has(&met, unit->adapter) ||
            node->adapters[unit->adapter].kind != ADAPTER_OMNI_PATH ||
            unit->contexts > MAX_CONTEXTS || unit->free_contexts > unit->contexts)
            return false;
        set_add(&met, unit->adapter);
    }
    return node->unit_count <= MAX_UNITS;
}

bool node_is_sound(const struct libbind_node *node)
{
    return cpus_are_sound(node) && cores_are_sound(node) && memories_are_sound(node) &&
           gpus_are_sound(node) && adapters_are_sound(node) && units_are_sound(node);
}
