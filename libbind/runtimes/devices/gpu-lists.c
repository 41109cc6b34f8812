#include "runtimes/devices/gpu-lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* An entry of a list: "2", "2.1" for a tile of an Intel card, or a UUID. */
struct entry {
    char text[GPU_NAME_SIZE];
    unsigned long number; /* NONE for a UUID */
    unsigned long tile;   /* NONE if not given */
};

static bool read_entry(const char **at, struct entry *entry)
{
    char *end = entry->text;

    entry->number = entry->tile = NONE;
    gpu_name_read(at, entry->text);
    if (!isdigit((unsigned char)*end))
        return gpu_name_is_uuid(end);
    entry->number = strtoul(end, &end, 10);
    if (*end == '.')
        entry->tile = strtoul(end + 1, NULL, 10);
    return !end[strspn(end, ".0123456789")];
}

static bool is_found(const struct step_gpus *gpus, enum gpu_vendor vendor, unsigned gpu)
{
    return gpus->node->gpus[gpu].vendor == vendor &&
           (!gpus->table->confined || set_has(&gpus->given, gpu));
}

void gpu_list_found(const struct step_gpus *gpus, enum gpu_vendor vendor, struct gpu_list *list)
{
    list->count = 0;
    for (unsigned gpu = 0; gpu < gpus->node->gpu_count; gpu++) {
        if (is_found(gpus, vendor, gpu))
            list->gpus[list->count++] = gpu;
    }
}

/* Returns which tile of its card a GPU is, or NONE. */
static unsigned tile_of(const struct step_gpus *gpus, const struct gpu *gpu)
{
    return gpus->table->tiled && gpu->vendor == VENDOR_INTEL ? gpu->partition : NONE;
}

/* Returns a GPU's numbers in its runtime, from those of the one before it. A whole card has two
 * where the runtime counts tiles, and two tiles share one where it counts cards. */
static struct span next_numbers(const struct step_gpus *gpus, const struct gpu *gpu, bool cards,
                                struct span before)
{
    unsigned tile = tile_of(gpus, gpu);

    if (cards && tile != NONE && tile > 0)
        return before;
    return (struct span){span_end(before), cards ? 1 : gpu->tiles};
}

/* Adds the GPUs of `list` that an entry names to `narrowed`. Returns whether it names any. */
static bool take_entry(const struct step_gpus *gpus, const struct gpu_list *list,
                       const struct entry *entry, struct set *taken, struct gpu_list *narrowed)
{
    bool cards = intel_counts_cards(step_variable(gpus->table->step, INTEL_HIERARCHY));
    unsigned named = gpu_name_is_uuid(entry->text) ? gpu_with_uuid(gpus->node, entry->text) : NONE;
    struct span numbers = {0};
    bool any = false;

    for (const unsigned *index = list->gpus; index < list->gpus + list->count; index++) {
        const struct gpu *gpu = &gpus->node->gpus[*index];
        unsigned tile = cards ? tile_of(gpus, gpu) : NONE;

        numbers = next_numbers(gpus, gpu, cards, numbers);
        bool numbered = entry->number >= numbers.first && entry->number < span_end(numbers) &&
                        (entry->tile == NONE || tile == NONE || entry->tile == tile);
        if (!numbered && *index != named)
            continue;
        if (!set_has(taken, *index))
            narrowed->gpus[narrowed->count++] = *index;
        set_add(taken, *index);
        any = true;
    }
    return any;
}

bool gpu_list_narrow(const struct step_gpus *gpus, struct gpu_list *list, const char *value)
{
    struct gpu_list narrowed = {0};
    struct set taken = {0};
    struct entry entry;

    /* The runtimes stop at a number that they do not have; "-1" is the usual way to say "none". */
    while (*value && *value != '-') {
        if (!read_entry(&value, &entry))
            return false;
        if (take_entry(gpus, list, &entry, &taken, &narrowed))
            continue;
        if (gpu_name_is_uuid(entry.text))
            return false;
        break;
    }
    *list = narrowed;
    return true;
}

unsigned gpu_list_write(const struct step_gpus *gpus, enum gpu_vendor vendor, bool cards,
                        const unsigned *shown, unsigned count, struct text *value)
{
    struct span numbers = {0};
    unsigned written = 0;

    for (unsigned index = 0, next = 0; index < gpus->node->gpu_count && next < count; index++) {
        const struct gpu *gpu = &gpus->node->gpus[index];
        bool wanted = index == shown[next];

        next += wanted;
        if (!is_found(gpus, vendor, index))
            continue;
        numbers = next_numbers(gpus, gpu, cards, numbers);
        if (!wanted)
            continue;
        written++;
        if (gpus->table->named && *gpu->uuid)
            text_add_item(value, "%s", gpu->uuid);
        else if (cards && tile_of(gpus, gpu) != NONE)
            text_add_item(value, "%u.%u", numbers.first, gpu->partition);
        else
            for (unsigned number = numbers.first; number < span_end(numbers); number++)
                text_add_item(value, "%u", number);
    }
    return written;
}

/* Whether a value is what Slurm writes into every vendor's variable: the step's GPUs in order,
 * counted over the node or, inside a device cgroup, from 0. */
static bool repeats_numbers(const struct set *numbers, const char *value, bool confined)
{
    unsigned listed = 0;
    struct entry entry;

    for (unsigned number = set_next(numbers, 0); number != NONE;
         number = set_next(numbers, number + 1)) {
        if (!read_entry(&value, &entry) || entry.number != (confined ? listed : number) ||
            entry.tile != NONE)
            return false;
        listed++;
    }
    return !*value;
}

/* Whether a value has the UUIDs of just the GPUs that the launcher gave. Slurm gives a whole card's
 * number among those of slices, and the table then has that for its UUID. */
static bool repeats_uuids(const struct step_gpus *gpus, const char *value)
{
    struct set listed = {0};
    char name[GPU_NAME_SIZE];

    while (gpu_name_read(&value, name)) {
        unsigned gpu = gpu_with_uuid(gpus->node, name);

        for (unsigned i = 0; gpu == NONE && i < gpus->node->gpu_count; i++)
            gpu = strcmp(gpus->node->gpus[i].uuid, name) == 0 ? i : NONE;
        if (gpu == NONE)
            return false;
        set_add(&listed, gpu);
    }
    return gpus->table->step->has_gpus && set_equal(&listed, &gpus->given);
}

static bool repeats_allocation(const struct step_gpus *gpus, const char *value)
{
    return gpu_list_has_uuids(value)
               ? repeats_uuids(gpus, value)
               : repeats_numbers(&gpus->table->numbers, value, gpus->table->confined);
}

/* Whether a value names some of the step's GPUs only if it counts them from 0. */
static bool counts_from_zero(const struct set *numbers, const char *value)
{
    unsigned count = set_count(numbers);
    bool foreign = false;

    for (struct entry entry; *value; foreign |= !set_has(numbers, (unsigned)entry.number)) {
        if (!read_entry(&value, &entry) || entry.number >= count)
            return false;
    }
    return foreign;
}

bool gpu_lists_show_cgroup(const struct step_gpus *gpus)
{
    const char *const names[] = {vendors[VENDOR_NVIDIA].list, vendors[VENDOR_AMD].list,
                                 vendors[VENDOR_INTEL].list, OPENCL_LIST};
    const struct libbind_step *step = gpus->table->step;
    const struct set *numbers = &gpus->table->numbers;
    bool confined = false;

    for (size_t i = 0; step->has_gpus && i < COUNT_OF(names); i++) {
        const char *value = step_variable(step, names[i]);

        if (!value)
            continue;
        /* The two ways to count agree for the launcher's first GPUs. Most sites have a cgroup. */
        bool from_zero = repeats_numbers(numbers, value, true);
        if (!from_zero && repeats_numbers(numbers, value, false))
            return false;
        /* An outer launch of ours leaves only its task's part of Slurm's list. */
        confined |=
            from_zero || (variable_is_ours(step, names[i]) && counts_from_zero(numbers, value));
    }
    return confined;
}

bool gpu_list_is_users(const struct step_gpus *gpus, const char *name)
{
    const char *value = step_variable(gpus->table->step, name);

    if (value && !*value && !strcmp(name, vendors[VENDOR_INTEL].list))
        return false; /* to Level Zero this is the same as no mask */
    return value && !variable_is_ours(gpus->table->step, name) && !repeats_allocation(gpus, value);
}

bool gpu_list_is_inherited(const struct step_gpus *gpus, const char *name)
{
    const struct libbind_step *step = gpus->table->step;

    return variable_is_ours(step, name) && !repeats_allocation(gpus, step_variable(step, name));
}
