#include "runtimes/devices/gpu-choice.h"

#include "base/error.h"
#include "runtimes/devices/gpu-lists.h"

#include <stdlib.h>
#include <string.h>

struct chooser {
    struct step_gpus *gpus;
    const struct libbind_policy *policy;
    const struct libbind_step *step;
    struct notes *notes;
};

/* Drops from the step's GPUs those of a vendor that are not in a list. */
static void keep_listed(struct step_gpus *gpus, enum gpu_vendor vendor, const struct gpu_list *list)
{
    struct set listed = {0};
    unsigned kept = 0;

    for (unsigned i = 0; i < list->count; i++)
        set_add(&listed, list->gpus[i]);
    for (unsigned i = 0; i < gpus->count; i++) {
        unsigned gpu = gpus->list[i];

        if (gpus->node->gpus[gpu].vendor != vendor || set_has(&listed, gpu))
            gpus->list[kept++] = gpu;
    }
    gpus->count = kept;
}

/* Puts a vendor's GPUs, which are all in a list, in the order in which tasks will count them. */
static void order_as_listed(struct step_gpus *gpus, enum gpu_vendor vendor,
                            const struct gpu_list *list)
{
    const unsigned *next = list->gpus;

    for (unsigned i = 0; i < gpus->count; i++) {
        if (gpus->node->gpus[gpus->list[i]].vendor != vendor)
            continue;
        while (!set_has(&gpus->given, *next))
            next++;
        gpus->list[i] = *next++;
    }
}

/* Returns the filter of the user's that a vendor's runtime would obey, or NULL. */
static const char *users_filter(const struct step_gpus *gpus, const struct vendor *vendor)
{
    for (size_t i = 0; i < MAX_FILTERS && vendor->filters[i]; i++) {
        if (gpu_list_is_users(gpus, vendor->filters[i]))
            return vendor->filters[i];
    }
    return NULL;
}

/* Narrows the step's GPUs to those that a vendor's variables leave visible. Returns the name of a
 * variable of the user's, or NULL. */
static const char *follow_variables(const struct chooser *chooser, enum gpu_vendor vendor)
{
    struct step_gpus *gpus = chooser->gpus;
    const char *name = vendors[vendor].list;
    const char *value = step_variable(chooser->step, name);
    const char *filter = users_filter(gpus, &vendors[vendor]);
    bool users = gpu_list_is_users(gpus, name);
    struct gpu_list list;

    if (!users && !filter && !gpu_list_is_inherited(gpus, name))
        return NULL;
    gpu_list_found(gpus, vendor, &list);
    bool understood = !value || gpu_list_narrow(gpus, &list, value);
    if (understood && filter)
        understood = gpu_list_narrow(gpus, &list, step_variable(chooser->step, filter));
    /* Tasks are neither given nor pulled towards GPUs that may not be theirs. */
    if (!understood)
        list.count = 0;
    keep_listed(gpus, vendor, &list);
    if (users || filter)
        order_as_listed(gpus, vendor, &list);
    return users ? name : filter;
}

/* With no launcher to say which GPUs are the step's, the list may be all that keeps its tasks off
 * other jobs' GPUs, so the note must not advise removing it. */
static void note_list_kept(const struct chooser *chooser, const char *name)
{
    bool divides = chooser->gpus->mode != GPU_ALL;
    bool warns = divides && policy_asks(chooser->policy, WORD_GPU);
    const char *advice = chooser->step->has_gpus ? "; unset it for gpu= to divide the step's GPUs"
                                                 : "; gpu= does not divide it";

    note_add(chooser->notes, warns ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON, LIBBIND_SCOPE_STEP,
             "gpu-list-kept", "%s=%s is the job's own choice and is kept%s", name,
             step_variable(chooser->step, name), divides ? advice : "");
}

static void respect_variables(const struct chooser *chooser)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const char *name =
            step_has_vendor(chooser->gpus, vendor) ? follow_variables(chooser, vendor) : NULL;

        if (name && chooser->gpus->mode != GPU_KEEP) {
            note_list_kept(chooser, name);
            chooser->gpus->mode = GPU_KEEP;
        }
    }
}

/* Says when a list and a filter that are both kept leave a runtime no GPU. */
static void note_stack(const struct chooser *chooser, enum gpu_vendor vendor)
{
    const struct step_gpus *gpus = chooser->gpus;
    const char *name = vendors[vendor].list;
    const char *value = step_variable(chooser->step, name);

    for (size_t i = 0; value && i < MAX_FILTERS && vendors[vendor].filters[i]; i++) {
        const char *filter = vendors[vendor].filters[i];
        const char *filter_value = step_variable(chooser->step, filter);
        struct gpu_list list;

        /* Any gpu= but keep removes the filters that are not the user's. */
        if (!filter_value || (chooser->policy->gpu != GPU_KEEP && !gpu_list_is_users(gpus, filter)))
            continue;
        gpu_list_found(gpus, vendor, &list);
        if (gpu_list_narrow(gpus, &list, value) && list.count &&
            gpu_list_narrow(gpus, &list, filter_value) && !list.count)
            note_reason(chooser->notes, "gpu-lists-stacked",
                        "%s=%s counts within %s=%s, so together they hide every GPU; unset %s",
                        filter, filter_value, name, value, filter);
        return;
    }
}

static int check_count(const struct chooser *chooser, struct libbind_error **error)
{
    unsigned wanted = chooser->gpus->per_task;
    unsigned held = chooser->gpus->count;

    if (chooser->gpus->mode != GPU_COUNT || wanted <= held)
        return 0;
    if (policy_asks(chooser->policy, WORD_GPU))
        return fail(error, LIBBIND_ERROR_UNMET,
                    "gpu=%u: the step has %u GPU%s on this node; use gpu=%u or gpu=split, or "
                    "allocate more",
                    wanted, held, plural(held), held);
    note_reason(chooser->notes, "gpu-count-cut", "the site's gpu=%u is cut to the step's %u GPU%s",
                wanted, held, plural(held));
    chooser->gpus->per_task = held;
    return 0;
}

/* Says what may make a task's GPU other than it expects. */
static void note_vendors(const struct chooser *chooser)
{
    struct text names = {0};
    unsigned count = 0;

    for (enum gpu_vendor v = 0; v < VENDOR_COUNT; v++) {
        const struct vendor *vendor = &vendors[v];

        if (!step_has_vendor(chooser->gpus, v))
            continue;
        text_add(&names, "%s%s", count++ ? " and " : "", vendor->name);

        const char *order = vendor->order ? user_variable(chooser->step, vendor->order) : NULL;
        if (order && strcmp(order, vendor->pci_order) != 0 && !chooser->gpus->table->named)
            note_warning(
                chooser->notes, "gpu-order-kept",
                "%s=%s is kept, so GPUs of different models may be numbered otherwise than "
                "planned; unset it",
                vendor->order, order);
    }
    if (count > 1)
        note_reason(chooser->notes, "gpu-vendors", "the step's GPUs differ: they are %s%s",
                    text_string(&names),
                    chooser->gpus->mode == GPU_ALL ? "" : ", and a task sees only its own");
    text_drop(&names, &chooser->notes->failed);
}

static void note_no_gpus(const struct chooser *chooser)
{
    const struct step_gpus *gpus = chooser->gpus;
    bool expected = gpus->mode == GPU_COUNT && policy_asks(chooser->policy, WORD_GPU);

    note_add(chooser->notes, expected ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
             LIBBIND_SCOPE_STEP, "gpus-none", "the %s has no GPUs, so no task is given one",
             gpus->node->gpu_count ? "step" : "node");
}

static void note_devices_filtered(const struct chooser *chooser)
{
    const struct libbind_policy *policy = chooser->policy;
    bool needed = (policy->gpu != GPU_KEEP && policy->gpu != GPU_OFF) || policy->nic == NIC_PIN;

    note_add(chooser->notes, needed ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
             LIBBIND_SCOPE_STEP, "devices-filtered",
             "the launcher's hwloc topology leaves out I/O devices, so GPUs and adapters may be "
             "missing; it can keep them with hwloc_topology_set_io_types_filter()");
}

/* Whether a mask leaves out a tile of some card that it names. */
static bool mask_splits_card(const struct step_gpus *gpus, const char *mask, bool cards)
{
    struct gpu_list list;
    unsigned tiles = 0;

    if (cards)
        return strchr(mask, '.');
    gpu_list_found(gpus, VENDOR_INTEL, &list);
    gpu_list_narrow(gpus, &list, mask);
    for (unsigned i = 0; i < list.count; i++)
        tiles += gpus->node->gpus[list.gpus[i]].tiles;
    return gpu_list_length(mask) < tiles;
}

/* Tiles also count unasked where task i is to run beside device i and Level Zero's devices are
 * tiles, and where an outer launch gave this step part of a card. */
static bool counts_tiles(const struct chooser *chooser)
{
    const struct libbind_step *step = chooser->step;
    const char *name = vendors[VENDOR_INTEL].list;
    bool cards = intel_counts_cards(step_variable(step, INTEL_HIERARCHY));
    bool users = gpu_list_is_users(chooser->gpus, name);

    if (policy_gives(chooser->policy, WORD_TILES))
        return true;
    if (chooser->policy->gpu == GPU_KEEP)
        return false;
    if (!cards &&
        (users || (chooser->policy->gpu == GPU_ALL && user_variable(step, INTEL_HIERARCHY))))
        return true;
    return (users || gpu_list_is_inherited(chooser->gpus, name)) &&
           mask_splits_card(chooser->gpus, step_variable(step, name), cards);
}

static int list_given(const struct chooser *chooser, struct libbind_error **error)
{
    struct step_gpus *gpus = chooser->gpus;

    if (gpu_table_make(gpus, chooser->step, chooser->notes, error) < 0 ||
        (counts_tiles(chooser) && gpu_table_split_tiles(gpus, error) < 0) ||
        gpu_table_bind_tasks(gpus, error) < 0)
        return -1;
    gpus->list = malloc(gpus->node->gpu_count * sizeof *gpus->list);
    if (!gpus->list)
        return fail_memory(error);
    for (unsigned gpu = 0; gpu < gpus->node->gpu_count; gpu++) {
        if (set_has(&gpus->given, gpu))
            gpus->list[gpus->count++] = gpu;
    }
    if (gpus->table->tiled && gpus->mode == GPU_KEEP)
        note_reason(chooser->notes, "tiles-undivided",
                    "tiles does not change what a task sees; add gpu=split to divide them");
    return 0;
}

void step_gpus_clear(struct step_gpus *gpus)
{
    if (gpus->table) {
        free(gpus->table->entries);
        free(gpus->table->copy.gpus);
    }
    free(gpus->table);
    task_lists_clear(&gpus->task_gpus);
    free(gpus->list);
}

int gpus_choose(const struct inputs *inputs, struct step_gpus *gpus, struct notes *notes,
                struct libbind_error **error)
{
    const struct libbind_step *step = inputs->step;
    struct chooser chooser = {gpus, inputs->policy, step, notes};

    gpus->node = inputs->node;
    gpus->mode = inputs->policy->gpu;
    gpus->per_task = inputs->policy->gpus_per_task;
    if (inputs->policy->layout == LAYOUT_OFF)
        return 0;
    if (gpus->node->devices_filtered)
        note_devices_filtered(&chooser);
    if (gpus->mode == GPU_OFF)
        return 0;
    if (gpus->node->gpu_count && list_given(&chooser, error) < 0)
        return -1;
    if (!gpus->node->gpu_count && step->has_gpus && set_count(&step->gpus))
        note_reason(notes, "gpus-not-found",
                    "the step's GPUs are ignored: none was found on the node");

    if (!step->keep_gpus) {
        respect_variables(&chooser);
    } else if (gpus->mode != GPU_KEEP) {
        note_reason(notes, "gpu-binding-kept",
                    "the GPUs were bound at launch, and that binding is kept in place of gpu=");
        gpus->mode = GPU_KEEP;
    }
    if (gpus->mode == GPU_KEEP) {
        if (gpus->table)
            note_stack(&chooser, VENDOR_AMD);
        return 0;
    }
    if (!gpus->count) {
        note_no_gpus(&chooser);
        return 0;
    }
    note_vendors(&chooser);
    return check_count(&chooser, error);
}
