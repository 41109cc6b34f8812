/* Tells the GPU runtimes which GPUs a task has. */
#include "runtimes/devices/gpu-lists.h"
#include "runtimes/runtimes.h"

static void impose_text(struct variables *variables, const char *name, struct text *value)
{
    variables_impose(variables, name, text_string(value));
    text_drop(value, &variables->failed);
}

/* Removes a list that Slurm or an outer launch left. */
static void remove_list(const struct libbind_plan *plan, const char *name,
                        struct variables *variables)
{
    if (step_variable(plan->step, name) && !gpu_list_is_users(&plan->gpus, name))
        variables_impose(variables, name, NULL);
}

/* Slurm gives every variable the same numbers, which a filter would then apply a second time. */
static void remove_filters(const struct libbind_plan *plan, const struct vendor *vendor,
                           struct variables *variables)
{
    for (size_t i = 0; i < MAX_FILTERS && vendor->filters[i]; i++)
        remove_list(plan, vendor->filters[i], variables);
}

/* Under gpu=all a task picks its device by number, so each tile has to be a device. */
static const char *hierarchy_of(const struct libbind_plan *plan)
{
    const char *users = user_variable(plan->step, INTEL_HIERARCHY);
    bool flat = plan->gpus.table->tiled && plan->gpus.mode == GPU_ALL;

    return users ? users : flat ? INTEL_TILES : INTEL_CARDS;
}

/* Makes the runtime count its GPUs as the node does. These are imposed and not offered, so that an
 * inner launch that leaves our list alone leaves its meaning too. Slices keep the launcher's
 * numbers, which must go on meaning what they did. */
static void fix_numbering(const struct libbind_plan *plan, enum gpu_vendor vendor,
                          struct variables *variables)
{
    const char *order = vendors[vendor].order;

    if (plan->gpus.table->sliced)
        return;
    if (order && !user_variable(plan->step, order))
        variables_impose(variables, order, vendors[vendor].pci_order);
    if (vendor == VENDOR_INTEL && !user_variable(plan->step, INTEL_HIERARCHY))
        variables_impose(variables, INTEL_HIERARCHY, hierarchy_of(plan));
}

/* Sets HIP's own list to all that ROCr shows it. */
static void list_for_hip(unsigned gpus, struct variables *variables)
{
    struct text value = {0};

    for (unsigned i = 0; i < gpus; i++)
        text_add_item(&value, "%u", i);
    impose_text(variables, HIP_LIST, &value);
}

/* `shown` is ascending. */
static void show_only(const struct libbind_plan *plan, const unsigned *shown, unsigned count,
                      struct variables *variables)
{
    bool cards = intel_counts_cards(hierarchy_of(plan));
    /* HIP falls back on CUDA's list, which on a mixed node is about other GPUs. And whoever set
     * HIP's list has a program that needs it, such as Ray. */
    bool hip = node_has_vendor(plan->node, VENDOR_NVIDIA) || step_variable(plan->step, HIP_LIST);

    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        remove_list(plan, vendors[vendor].list, variables);
        remove_filters(plan, &vendors[vendor], variables);
    }
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct text value = {0};
        unsigned own = gpu_list_write(&plan->gpus, vendor, cards, shown, count, &value);

        if (own) {
            fix_numbering(plan, vendor, variables);
            impose_text(variables, vendors[vendor].list, &value);
        } else if (node_has_vendor(plan->node, vendor)) {
            variables_impose(variables, vendors[vendor].list, vendors[vendor].nothing);
        }
        if (own && vendor == VENDOR_AMD && hip)
            list_for_hip(own, variables);
    }
}

static bool any_list_is_set(const struct libbind_step *step)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        if (step_variable(step, vendors[vendor].list))
            return true;
    }
    return false;
}

static void show_all(const struct libbind_plan *plan, struct variables *variables)
{
    /* The launcher's lists may be stacked, or in numbers that are not the runtime's. */
    if (any_list_is_set(plan->step)) {
        show_only(plan, plan->gpus.list, plan->gpus.count, variables);
        return;
    }
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        if (step_has_vendor(&plan->gpus, vendor))
            fix_numbering(plan, vendor, variables);
    }
}

/* Lets a binding that is kept mean what it says. */
static void unstack(const struct libbind_plan *plan, struct variables *variables)
{
    const struct vendor *amd = &vendors[VENDOR_AMD];
    const char *list = step_variable(plan->step, amd->list);
    const struct span *bound = plan->gpus.task_gpus.spans;

    if (!list || !node_has_vendor(plan->node, VENDOR_AMD) ||
        node_has_vendor(plan->node, VENDOR_NVIDIA))
        return;
    remove_filters(plan, amd, variables);
    if (step_variable(plan->step, HIP_LIST) && !gpu_list_is_users(&plan->gpus, HIP_LIST))
        list_for_hip(bound ? bound[variables->task].count : gpu_list_length(list), variables);
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    struct span own = plan->placement.tasks[variables->task].gpus;

    if (plan->policy.gpu == GPU_KEEP || !plan->gpus.table)
        return;
    if (plan->gpus.mode == GPU_KEEP)
        unstack(plan, variables);
    else if (plan->gpus.count && plan->gpus.mode == GPU_ALL)
        show_all(plan, variables);
    else if (plan->gpus.count)
        show_only(plan, plan->placement.gpus + own.first, own.count, variables);
}

const struct runtime gpu_runtime = {.variables = write_variables};
