#include "base/error.h"
#include "runtimes/devices/gpu-lists.h"

#include <stdlib.h>
#include <string.h>

static bool step_has_vendor(const struct step_gpus *choice, enum gpu_vendor vendor)
{
    for (unsigned i = 0; i < choice->count; i++) {
        if (choice->node->gpus[choice->list[i]].vendor == vendor)
            return true;
    }
    return false;
}

/* Drops from the step's GPUs those of a vendor that are not in a list. */
static void keep_listed(struct step_gpus *choice, enum gpu_vendor vendor,
                        const struct gpu_list *list)
{
    struct set listed = {0};
    unsigned kept = 0;

    for (unsigned i = 0; i < list->count; i++)
        set_add(&listed, list->gpus[i]);
    for (unsigned i = 0; i < choice->count; i++) {
        unsigned gpu = choice->list[i];

        if (choice->node->gpus[gpu].vendor != vendor || set_has(&listed, gpu))
            choice->list[kept++] = gpu;
    }
    choice->count = kept;
}

/* Puts a vendor's GPUs, which are all in a list, in the order in which the tasks will count them.
 */
static void order_as_listed(struct step_gpus *choice, enum gpu_vendor vendor,
                            const struct gpu_list *list)
{
    const unsigned *next = list->gpus;

    for (unsigned i = 0; i < choice->count; i++) {
        if (choice->node->gpus[choice->list[i]].vendor != vendor)
            continue;
        while (!gpu_allocated(choice, *next))
            next++;
        choice->list[i] = *next++;
    }
}

/* Returns the filter of the user's that a vendor's runtime would obey, or NULL. */
static const char *users_filter(const struct step_gpus *choice, const struct vendor *vendor)
{
    for (size_t i = 0; i < MAX_FILTERS && vendor->filters[i]; i++) {
        if (gpu_list_is_users(choice, vendor->filters[i]))
            return vendor->filters[i];
    }
    return NULL;
}

/* Narrows the step's GPUs to those that a vendor's variables leave visible. Returns the name of a
 * variable of the user's, or NULL. */
static const char *follow_variables(struct step_gpus *choice, enum gpu_vendor vendor)
{
    const struct libbind_step *step = choice->step;
    const char *name = vendors[vendor].list;
    const char *value = step_variable(step, name);
    const char *filter = users_filter(choice, &vendors[vendor]);
    bool users = gpu_list_is_users(choice, name);
    struct gpu_list list;

    if (!users && !filter && !gpu_list_is_inherited(choice, name))
        return NULL;
    gpu_list_found(choice, vendor, &list);
    bool understood = !value || gpu_list_narrow(choice, &list, value);
    if (understood && filter)
        understood = gpu_list_narrow(choice, &list, step_variable(step, filter));
    /* Tasks are not pulled towards GPUs that may not be theirs. */
    if (!understood && (users || filter))
        list.count = 0;
    keep_listed(choice, vendor, &list);
    if (users || filter)
        order_as_listed(choice, vendor, &list);
    return users ? name : filter;
}

static void respect_variables(struct step_gpus *choice)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const char *name =
            step_has_vendor(choice, vendor) ? follow_variables(choice, vendor) : NULL;

        if (name && choice->mode != GPU_KEEP) {
            bool divides = choice->mode != GPU_ALL;

            note_add(choice->notes,
                     divides && policy_asks(choice->policy, WORD_GPU) ? LIBBIND_NOTE_WARNING
                                                                      : LIBBIND_NOTE_REASON,
                     LIBBIND_SCOPE_STEP, "gpu-list-kept",
                     "%s=%s is the job's own choice and is kept%s", name,
                     step_variable(choice->step, name),
                     divides ? "; unset it for gpu= to divide the GPUs" : "");
            choice->mode = GPU_KEEP;
        }
    }
}

/* Says when a list and a filter that are both kept leave a runtime no GPU. */
static void note_stack(struct step_gpus *choice, enum gpu_vendor vendor)
{
    const char *name = vendors[vendor].list;
    const char *value = step_variable(choice->step, name);

    for (size_t i = 0; value && i < MAX_FILTERS && vendors[vendor].filters[i]; i++) {
        const char *filter = vendors[vendor].filters[i];
        const char *filter_value = step_variable(choice->step, filter);
        struct gpu_list list;

        /* Any gpu= but keep removes the filters that are not the user's. */
        if (!filter_value ||
            (choice->policy->gpu != GPU_KEEP && !gpu_list_is_users(choice, filter)))
            continue;
        gpu_list_found(choice, vendor, &list);
        if (gpu_list_narrow(choice, &list, value) && list.count &&
            gpu_list_narrow(choice, &list, filter_value) && !list.count)
            note_reason(choice->notes, "gpus",
                        "%s=%s counts within %s=%s, so together they hide every GPU; unset one",
                        filter, filter_value, name, value);
        return;
    }
}

static int check_count(struct step_gpus *choice, struct libbind_error **error)
{
    unsigned wanted = choice->per_task;
    unsigned held = choice->count;

    if (choice->mode != GPU_COUNT || wanted <= held)
        return 0;
    if (policy_asks(choice->policy, WORD_GPU))
        return fail(error, LIBBIND_ERROR_UNMET,
                    "gpu=%u: the step has %u GPU%s on this node; use gpu=%u or gpu=split, or "
                    "allocate more",
                    wanted, held, plural(held), held);
    note_reason(choice->notes, "gpus", "the site's gpu=%u is cut to the step's %u GPU%s", wanted,
                held, plural(held));
    choice->per_task = held;
    return 0;
}

/* Says what may make a task's GPU other than it expects. */
static void note_vendors(struct step_gpus *choice)
{
    struct text names = {0};
    unsigned count = 0;

    for (enum gpu_vendor v = 0; v < VENDOR_COUNT; v++) {
        const struct vendor *vendor = &vendors[v];

        if (!step_has_vendor(choice, v))
            continue;
        text_add(&names, "%s%s", count++ ? " and " : "", vendor->name);

        const char *order = vendor->order ? user_variable(choice->step, vendor->order) : NULL;
        if (order && strcmp(order, vendor->pci_order) != 0)
            note_warning(
                choice->notes, "gpus",
                "%s=%s is kept, so GPUs of different models may be numbered otherwise than "
                "planned; unset it",
                vendor->order, order);
    }
    if (count > 1)
        note_reason(choice->notes, "gpus", "the step's GPUs differ: they are %s%s",
                    text_string(&names),
                    choice->mode == GPU_ALL ? "" : ", and a task sees only its own");
    choice->notes->failed |= names.failed;
    text_clear(&names);
}

static int list_allocation(struct step_gpus *choice, struct libbind_error **error)
{
    const struct libbind_step *step = choice->step;
    unsigned count = choice->node->gpu_count;
    unsigned stray = step->has_gpus ? set_next(&step->gpus, count) : NONE;

    if (stray != NONE)
        note_reason(choice->notes, "gpus",
                    "the step's GPUs from number %u on are ignored: %u GPU%s found on the node",
                    stray, count, count == 1 ? " was" : "s were");
    if (!count)
        return 0;
    choice->list = malloc(count * sizeof(*choice->list));
    if (!choice->list)
        return fail_memory(error);
    for (unsigned gpu = 0; gpu < count; gpu++) {
        if (gpu_allocated(choice, gpu))
            choice->list[choice->count++] = gpu;
    }
    return 0;
}

void step_gpus_clear(struct step_gpus *gpus)
{
    free(gpus->list);
}

int gpus_choose(const struct inputs *inputs, struct step_gpus *choice, struct notes *notes,
                struct libbind_error **error)
{
    *choice = (struct step_gpus){
        .node = inputs->node,
        .mode = inputs->policy->gpu,
        .per_task = inputs->policy->gpus_per_task,
        .task_gpus = inputs->step->task_gpus,
        .policy = inputs->policy,
        .step = inputs->step,
        .notes = notes,
    };
    if (choice->mode == GPU_OFF || inputs->policy->layout == LAYOUT_OFF)
        return 0;
    if (list_allocation(choice, error) < 0)
        return -1;
    choice->confined = choice->step->has_gpus_confined ? choice->step->gpus_confined
                                                       : gpu_lists_show_cgroup(choice);

    if (!choice->step->keep_gpus) {
        respect_variables(choice);
    } else if (choice->mode != GPU_KEEP) {
        note_reason(choice->notes, "gpus",
                    "the GPUs were bound at launch, and that binding is kept in place of gpu=");
        choice->mode = GPU_KEEP;
    }
    if (choice->mode == GPU_KEEP) {
        note_stack(choice, VENDOR_AMD);
        return 0;
    }

    if (!choice->count) {
        bool counts_on_them = choice->mode == GPU_COUNT && policy_asks(choice->policy, WORD_GPU);

        note_add(choice->notes, counts_on_them ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
                 LIBBIND_SCOPE_STEP, "gpus", "the %s has no GPUs, so no task is given one",
                 choice->node->gpu_count ? "step" : "node");
        return 0;
    }
    note_vendors(choice);
    return check_count(choice, error);
}
