#include "runtimes/devices/gpu-lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool gpu_allocated(const struct step_gpus *choice, unsigned gpu)
{
    return !choice->step->has_gpus || set_has(&choice->step->gpus, gpu);
}

void gpu_list_found(const struct step_gpus *choice, enum gpu_vendor vendor, struct gpu_list *list)
{
    list->count = 0;
    for (unsigned gpu = 0; gpu < choice->node->gpu_count; gpu++) {
        bool hidden = choice->confined && !gpu_allocated(choice, gpu);

        if (choice->node->gpus[gpu].vendor == vendor && !hidden)
            list->gpus[list->count++] = gpu;
    }
}

/* Returns how many of the runtime's numbers a GPU takes up. */
static unsigned width(const struct step_gpus *choice, unsigned gpu, const char *hierarchy)
{
    return hierarchy && !strcmp(hierarchy, INTEL_CARDS) ? 1 : choice->node->gpus[gpu].tiles;
}

/* Reads an entry, "2" or "2.1" for a tile of an Intel card, and the comma after it. */
static bool read_entry(const char **at, unsigned long *number)
{
    const char *start = *at + strspn(*at, " ");
    char *end;

    if (!isdigit((unsigned char)*start))
        return false;
    *number = strtoul(start, &end, 10);
    end += strspn(end, ".0123456789");
    end += strspn(end, " ");
    *at = end + (*end == ',');
    return *end == ',' || !*end;
}

/* Returns the GPU of a list that has a number, or NONE. */
static unsigned find_gpu(const struct step_gpus *choice, const struct gpu_list *list,
                         unsigned long number, const char *hierarchy)
{
    for (unsigned i = 0, end = 0; i < list->count; i++) {
        end += width(choice, list->gpus[i], hierarchy);
        if (number < end)
            return list->gpus[i];
    }
    return NONE;
}

bool gpu_list_narrow(const struct step_gpus *choice, struct gpu_list *list, const char *value)
{
    const char *hierarchy = step_variable(choice->step, INTEL_HIERARCHY);
    struct gpu_list narrowed = {0};
    struct set taken = {0};

    /* The runtimes stop at a number that they do not have; "-1" is the usual way to say "none". */
    while (*value && *value != '-') {
        unsigned long number;

        if (!read_entry(&value, &number))
            return false;
        unsigned gpu = find_gpu(choice, list, number, hierarchy);
        if (gpu == NONE)
            break;
        if (!set_has(&taken, gpu))
            narrowed.gpus[narrowed.count++] = gpu;
        set_add(&taken, gpu);
    }
    *list = narrowed;
    return true;
}

void gpu_list_write(const struct step_gpus *choice, const struct gpu_list *list,
                    const unsigned *gpus, unsigned count, struct text *value)
{
    const char *hierarchy = user_variable(choice->step, INTEL_HIERARCHY);
    unsigned number = 0;

    for (unsigned i = 0, next = 0; i < list->count && next < count; i++) {
        unsigned end = number + width(choice, list->gpus[i], hierarchy ? hierarchy : INTEL_CARDS);
        bool wanted = list->gpus[i] == gpus[next];

        for (; wanted && number < end; number++)
            text_add_item(value, "%u", number);
        number = end;
        next += wanted;
    }
}

/* The launcher may count GPUs that we did not find. */
static unsigned next_allocated(const struct step_gpus *choice, unsigned from)
{
    if (choice->step->has_gpus)
        return set_next(&choice->step->gpus, from);
    return from < choice->node->gpu_count ? from : NONE;
}

/* Whether a value is what Slurm writes into every vendor's variable: the step's GPUs in order,
 * counted over the node or, inside a device cgroup, from 0. */
static bool repeats_allocation(const struct step_gpus *choice, const char *value, bool confined)
{
    unsigned listed = 0;

    if (strchr(value, '.'))
        return false;
    for (unsigned gpu = next_allocated(choice, 0); gpu != NONE;
         gpu = next_allocated(choice, gpu + 1)) {
        unsigned long number;

        if (!read_entry(&value, &number) || number != (confined ? listed : gpu))
            return false;
        listed++;
    }
    return !*value;
}

/* Whether a value names some of the step's GPUs only if it counts them from 0. */
static bool counts_from_zero(const struct libbind_step *step, const char *value)
{
    unsigned count = set_count(&step->gpus);
    bool foreign = false;

    for (unsigned long number; *value; foreign |= !set_has(&step->gpus, (unsigned)number)) {
        if (!read_entry(&value, &number) || number >= count)
            return false;
    }
    return foreign;
}

bool gpu_lists_show_cgroup(const struct step_gpus *choice)
{
    const char *const names[] = {vendors[VENDOR_NVIDIA].list, vendors[VENDOR_AMD].list,
                                 vendors[VENDOR_INTEL].list, OPENCL_LIST};
    bool confined = false;

    for (size_t i = 0; choice->step->has_gpus && i < COUNT_OF(names); i++) {
        const char *value = step_variable(choice->step, names[i]);

        if (!value)
            continue;
        if (repeats_allocation(choice, value, false))
            return false;
        /* An outer launch of ours leaves only its task's part of Slurm's list. */
        confined |=
            repeats_allocation(choice, value, true) ||
            (variable_is_ours(choice->step, names[i]) && counts_from_zero(choice->step, value));
    }
    return confined;
}

bool gpu_list_is_users(const struct step_gpus *choice, const char *name)
{
    const char *value = step_variable(choice->step, name);

    if (value && !*value && !strcmp(name, vendors[VENDOR_INTEL].list))
        return false; /* to Level Zero this is the same as no mask */
    return value && !variable_is_ours(choice->step, name) &&
           !repeats_allocation(choice, value, choice->confined);
}

bool gpu_list_is_inherited(const struct step_gpus *choice, const char *name)
{
    return variable_is_ours(choice->step, name) &&
           !repeats_allocation(choice, step_variable(choice->step, name), choice->confined);
}
