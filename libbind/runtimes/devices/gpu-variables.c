/* Tells the GPU runtimes which GPUs a task has. */
#include "runtimes/devices/gpu-lists.h"
#include "runtimes/runtimes.h"

/* The GPUs that a task is to see, ascending, which also groups them by vendor. */
struct sight {
    const unsigned *gpus;
    unsigned count;
};

static struct sight of_vendor(const struct libbind_node *node, struct sight sight,
                              enum gpu_vendor vendor)
{
    while (sight.count && node->gpus[sight.gpus[0]].vendor != vendor) {
        sight.gpus++;
        sight.count--;
    }
    while (sight.count && node->gpus[sight.gpus[sight.count - 1]].vendor != vendor)
        sight.count--;
    return sight;
}

static bool node_has_vendor(const struct libbind_node *node, enum gpu_vendor vendor)
{
    for (unsigned gpu = 0; gpu < node->gpu_count; gpu++) {
        if (node->gpus[gpu].vendor == vendor)
            return true;
    }
    return false;
}

static void impose_text(struct variables *variables, const char *name, struct text *value)
{
    if (value->failed)
        variables_fail(variables);
    else
        variables_impose(variables, name, text_string(value));
    text_clear(value);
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

/* Makes the runtime count its GPUs as the node does. These are imposed and not offered, so that an
 * inner launch that leaves our list alone leaves its meaning too. */
static void fix_numbering(const struct libbind_step *step, enum gpu_vendor vendor,
                          struct variables *variables)
{
    const char *order = vendors[vendor].order;

    if (order && !user_variable(step, order))
        variables_impose(variables, order, vendors[vendor].pci_order);
    if (vendor == VENDOR_INTEL && !user_variable(step, INTEL_HIERARCHY))
        variables_impose(variables, INTEL_HIERARCHY, INTEL_CARDS);
}

static void list_gpus(const struct libbind_plan *plan, enum gpu_vendor vendor, struct sight own,
                      struct variables *variables)
{
    struct gpu_list found;
    struct text value = {0};

    gpu_list_found(&plan->gpus, vendor, &found);
    gpu_list_write(&plan->gpus, &found, own.gpus, own.count, &value);
    impose_text(variables, vendors[vendor].list, &value);
}

/* HIP falls back on CUDA's list, which on a mixed node is about other GPUs. */
static void shield_hip(unsigned gpus, struct variables *variables)
{
    struct text value = {0};

    for (unsigned i = 0; i < gpus; i++)
        text_add_item(&value, "%u", i);
    impose_text(variables, vendors[VENDOR_AMD].filters[0], &value);
}

static void show_only(const struct libbind_plan *plan, struct sight sight,
                      struct variables *variables)
{
    const struct libbind_node *node = plan->node;

    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        remove_list(plan, vendors[vendor].list, variables);
        remove_filters(plan, &vendors[vendor], variables);
    }
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        struct sight own = of_vendor(node, sight, vendor);

        if (own.count) {
            fix_numbering(plan->step, vendor, variables);
            list_gpus(plan, vendor, own, variables);
        } else if (node_has_vendor(node, vendor)) {
            variables_impose(variables, vendors[vendor].list, vendors[vendor].nothing);
        }
    }

    unsigned amd_gpus = of_vendor(node, sight, VENDOR_AMD).count;
    if (amd_gpus && node_has_vendor(node, VENDOR_NVIDIA))
        shield_hip(amd_gpus, variables);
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
    struct sight all = {plan->gpus.list, plan->gpus.count};

    /* The launcher's lists may be stacked, or in numbers that are not the runtime's. */
    if (any_list_is_set(plan->step)) {
        show_only(plan, all, variables);
        return;
    }
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        if (of_vendor(plan->node, all, vendor).count)
            fix_numbering(plan->step, vendor, variables);
    }
}

/* Lets a binding that is kept mean what it says. */
static void unstack(const struct libbind_plan *plan, struct variables *variables)
{
    const struct vendor *amd = &vendors[VENDOR_AMD];

    if (step_variable(plan->step, amd->list) && node_has_vendor(plan->node, VENDOR_AMD) &&
        !node_has_vendor(plan->node, VENDOR_NVIDIA))
        remove_filters(plan, amd, variables);
}

static void write_variables(const struct libbind_plan *plan, unsigned task,
                            struct variables *variables)
{
    struct span own = plan->placement.tasks[task].gpus;

    if (plan->policy.gpu == GPU_KEEP)
        return;
    if (plan->gpus.mode == GPU_KEEP)
        unstack(plan, variables);
    else if (plan->gpus.count && plan->gpus.mode == GPU_ALL)
        show_all(plan, variables);
    else if (plan->gpus.count)
        show_only(plan, (struct sight){plan->placement.gpus + own.first, own.count}, variables);
}

const struct runtime gpu_runtime = {.variables = write_variables};
