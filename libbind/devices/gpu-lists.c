#include "devices/gpu-lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* One entry of a variable: "2", or "2.1" for a tile of an Intel card. */
struct entry {
    unsigned device;
    unsigned tile; /* NONE for the whole device */
};

bool gpu_allocated(const struct libbind_plan *plan, unsigned gpu)
{
    return !plan->step->has_gpus || set_has(&plan->step->gpus, gpu);
}

void gpu_list_found(const struct libbind_plan *plan, enum gpu_vendor vendor, struct gpu_list *list)
{
    list->count = 0;
    for (unsigned gpu = 0; gpu < plan->node->gpu_count; gpu++) {
        bool hidden = plan->step->gpus_confined && !gpu_allocated(plan, gpu);

        if (plan->node->gpus[gpu].vendor == vendor && !hidden)
            list->gpus[list->count++] = gpu;
    }
}

/* Fills in the entry that stands for each GPU of a list. */
static void name_gpus(const struct libbind_plan *plan, const struct gpu_list *list,
                      struct entry *entries)
{
    const char *hierarchy = user_variable(plan->step, INTEL_HIERARCHY);
    bool by_card = hierarchy && !strcmp(hierarchy, INTEL_CARDS);
    const struct gpu *previous = NULL;
    unsigned devices = 0;

    for (unsigned i = 0; i < list->count; i++) {
        const struct gpu *gpu = &plan->node->gpus[list->gpus[i]];
        unsigned tile = by_card && gpu->vendor == VENDOR_INTEL ? gpu->partition : NONE;

        if (tile == NONE || !previous || strcmp(gpu->slot.address, previous->slot.address) != 0)
            devices++;
        entries[i] = (struct entry){devices - 1, tile};
        previous = gpu;
    }
}

static bool read_number(const char **at, unsigned *number)
{
    char *end;

    if (!isdigit((unsigned char)**at))
        return false;
    unsigned long value = strtoul(*at, &end, 10);
    *number = value < NONE ? (unsigned)value : NONE - 1;
    *at = end;
    return true;
}

/* Reads an entry and the comma after it. */
static bool read_entry(const char **at, struct entry *entry)
{
    *at += strspn(*at, " ");
    entry->tile = NONE;
    if (!read_number(at, &entry->device))
        return false;
    if (**at == '.') {
        ++*at;
        if (!read_number(at, &entry->tile))
            return false;
    }
    *at += strspn(*at, " ");
    if (**at != ',')
        return !**at;
    ++*at;
    return true;
}

static bool entry_covers(struct entry entry, struct entry gpu)
{
    return entry.device == gpu.device &&
           (entry.tile == NONE || gpu.tile == NONE || entry.tile == gpu.tile);
}

bool gpu_list_narrow(const struct libbind_plan *plan, struct gpu_list *list, const char *value)
{
    struct entry entries[MAX_GPUS];
    bool taken[MAX_GPUS] = {false};
    struct gpu_list narrowed = {0};

    name_gpus(plan, list, entries);
    /* The runtimes stop at a number that they do not have; "-1" is the usual way to say "none". */
    for (bool known = true; known && *value && *value != '-';) {
        struct entry entry;

        if (!read_entry(&value, &entry))
            return false;
        known = false;
        for (unsigned i = 0; i < list->count; i++) {
            if (!entry_covers(entry, entries[i]))
                continue;
            if (!taken[i])
                narrowed.gpus[narrowed.count++] = list->gpus[i];
            known = taken[i] = true;
        }
    }
    *list = narrowed;
    return true;
}

void gpu_list_write(const struct libbind_plan *plan, const struct gpu_list *list,
                    const unsigned *gpus, unsigned count, struct text *value)
{
    struct entry entries[MAX_GPUS];
    unsigned next = 0;

    name_gpus(plan, list, entries);
    for (unsigned i = 0; i < list->count; i++) {
        while (next < count && gpus[next] < list->gpus[i])
            next++;
        if (next == count || gpus[next] != list->gpus[i])
            continue;
        text_add_item(value, "%u", entries[i].device);
        if (entries[i].tile != NONE)
            text_add(value, ".%u", entries[i].tile);
    }
}

/* Whether a value is what Slurm writes into every vendor's variable: the step's GPUs in order,
 * counted over the node or, inside a device cgroup, from 0. */
static bool repeats_allocation(const struct libbind_plan *plan, const char *value)
{
    unsigned listed = 0;

    for (unsigned gpu = 0; gpu < plan->node->gpu_count; gpu++) {
        struct entry entry;

        if (!gpu_allocated(plan, gpu))
            continue;
        if (!read_entry(&value, &entry) || entry.tile != NONE ||
            entry.device != (plan->step->gpus_confined ? listed : gpu))
            return false;
        listed++;
    }
    return !*value;
}

bool gpu_list_is_users(const struct libbind_plan *plan, const char *name)
{
    const char *value = step_variable(plan->step, name);

    return value && !variable_is_ours(plan->step, name) && !repeats_allocation(plan, value);
}
