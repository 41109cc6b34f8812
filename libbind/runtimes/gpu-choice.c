/* Which GPUs a step may use, and whether we or the user divide them. */
#include "base/error.h"
#include "runtimes/gpu-lists.h"

#include <stdlib.h>
#include <string.h>

static bool step_has_vendor(const struct libbind_plan *plan, enum gpu_vendor vendor)
{
    for (unsigned i = 0; i < plan->step_gpu_count; i++) {
        if (plan->node->gpus[plan->step_gpus[i]].vendor == vendor)
            return true;
    }
    return false;
}

/* Drops from the step's GPUs those of a vendor that are not in a list. */
static void keep_listed(struct libbind_plan *plan, enum gpu_vendor vendor,
                        const struct gpu_list *list)
{
    struct set listed = {0};
    unsigned kept = 0;

    for (unsigned i = 0; i < list->count; i++)
        set_add(&listed, list->gpus[i]);
    for (unsigned i = 0; i < plan->step_gpu_count; i++) {
        unsigned gpu = plan->step_gpus[i];

        if (plan->node->gpus[gpu].vendor != vendor || set_has(&listed, gpu))
            plan->step_gpus[kept++] = gpu;
    }
    plan->step_gpu_count = kept;
}

/* Puts a vendor's GPUs, which are all in a list, in the order in which the tasks will count them.
 */
static void order_as_listed(struct libbind_plan *plan, enum gpu_vendor vendor,
                            const struct gpu_list *list)
{
    const unsigned *next = list->gpus;

    for (unsigned i = 0; i < plan->step_gpu_count; i++) {
        if (plan->node->gpus[plan->step_gpus[i]].vendor != vendor)
            continue;
        while (!gpu_allocated(plan, *next))
            next++;
        plan->step_gpus[i] = *next++;
    }
}

/* Returns the filter of the user's that a vendor's runtime would obey, or NULL. */
static const char *users_filter(const struct libbind_plan *plan, const struct vendor *vendor)
{
    for (size_t i = 0; i < MAX_FILTERS && vendor->filters[i]; i++) {
        if (gpu_list_is_users(plan, vendor->filters[i]))
            return vendor->filters[i];
    }
    return NULL;
}

/* Narrows the step's GPUs to those that a vendor's variables leave visible. Returns the name of a
 * variable of the user's, or NULL. */
static const char *follow_variables(struct libbind_plan *plan, enum gpu_vendor vendor)
{
    const struct libbind_step *step = plan->step;
    const char *name = vendors[vendor].list;
    const char *value = step_variable(step, name);
    const char *filter = users_filter(plan, &vendors[vendor]);
    bool users = gpu_list_is_users(plan, name);
    struct gpu_list list;

    if (!users && !filter && !gpu_list_is_inherited(plan, name))
        return NULL;
    gpu_list_found(plan, vendor, &list);
    bool understood = !value || gpu_list_narrow(plan, &list, value);
    if (understood && filter)
        understood = gpu_list_narrow(plan, &list, step_variable(step, filter));
    /* Tasks are not pulled towards GPUs that may not be theirs. */
    if (!understood && (users || filter))
        list.count = 0;
    keep_listed(plan, vendor, &list);
    if (users || filter)
        order_as_listed(plan, vendor, &list);
    return users ? name : filter;
}

static void respect_variables(struct libbind_plan *plan)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        const char *name = step_has_vendor(plan, vendor) ? follow_variables(plan, vendor) : NULL;

        if (name && plan->gpu_mode != GPU_KEEP) {
            bool divides = plan->gpu_mode != GPU_ALL;

            plan_note(plan,
                      divides && policy_asks(&plan->policy, WORD_GPU) ? LIBBIND_NOTE_WARNING
                                                                      : LIBBIND_NOTE_REASON,
                      "%s=%s is the job's own choice and is kept%s", name,
                      step_variable(plan->step, name),
                      divides ? "; unset it for gpu= to divide the GPUs" : "");
            plan->gpu_mode = GPU_KEEP;
        }
    }
}

/* Says when a list and a filter that are both kept leave a runtime no GPU. */
static void note_stack(struct libbind_plan *plan, enum gpu_vendor vendor)
{
    const char *name = vendors[vendor].list;
    const char *value = step_variable(plan->step, name);

    for (size_t i = 0; value && i < MAX_FILTERS && vendors[vendor].filters[i]; i++) {
        const char *filter = vendors[vendor].filters[i];
        const char *filter_value = step_variable(plan->step, filter);
        struct gpu_list list;

        /* Any gpu= but keep removes the filters that are not the user's. */
        if (!filter_value || (plan->policy.gpu != GPU_KEEP && !gpu_list_is_users(plan, filter)))
            continue;
        gpu_list_found(plan, vendor, &list);
        if (gpu_list_narrow(plan, &list, value) && list.count &&
            gpu_list_narrow(plan, &list, filter_value) && !list.count)
            plan_note(plan, LIBBIND_NOTE_REASON,
                      "%s=%s counts within %s=%s, so together they hide every GPU; unset one",
                      filter, filter_value, name, value);
        return;
    }
}

static int check_count(struct libbind_plan *plan, struct libbind_error **error)
{
    unsigned wanted = plan->policy.gpus_per_task;
    unsigned held = plan->step_gpu_count;

    if (plan->gpu_mode != GPU_COUNT || wanted <= held)
        return 0;
    if (policy_asks(&plan->policy, WORD_GPU))
        return fail(error, LIBBIND_ERROR_UNMET,
                    "gpu=%u: the step has %u GPU%s on this node; use gpu=%u or gpu=split, or "
                    "allocate more",
                    wanted, held, plural(held), held);
    plan_note(plan, LIBBIND_NOTE_REASON, "the site's gpu=%u is cut to the step's %u GPU%s", wanted,
              held, plural(held));
    plan->policy.gpus_per_task = held;
    return 0;
}

/* Says what may make a task's GPU other than it expects. */
static void note_vendors(struct libbind_plan *plan)
{
    struct text names = {0};
    unsigned count = 0;

    for (enum gpu_vendor v = 0; v < VENDOR_COUNT; v++) {
        const struct vendor *vendor = &vendors[v];

        if (!step_has_vendor(plan, v))
            continue;
        text_add(&names, "%s%s", count++ ? " and " : "", vendor->name);

        const char *order = vendor->order ? user_variable(plan->step, vendor->order) : NULL;
        if (order && strcmp(order, vendor->pci_order) != 0)
            plan_note(plan, LIBBIND_NOTE_WARNING,
                      "%s=%s is kept, so GPUs of different models may be numbered otherwise than "
                      "planned; unset it",
                      vendor->order, order);
    }
    if (count > 1)
        plan_note(plan, LIBBIND_NOTE_REASON, "the step's GPUs differ: they are %s%s",
                  text_string(&names),
                  plan->gpu_mode == GPU_ALL ? "" : ", and a task sees only its own");
    plan->failed |= names.failed;
    text_clear(&names);
}

static int list_allocation(struct libbind_plan *plan, struct libbind_error **error)
{
    const struct libbind_step *step = plan->step;
    unsigned count = plan->node->gpu_count;
    unsigned stray = step->has_gpus ? set_next(&step->gpus, count) : NONE;

    if (stray != NONE)
        plan_note(plan, LIBBIND_NOTE_REASON,
                  "the step's GPUs from number %u on are ignored: %u GPU%s found on the node",
                  stray, count, count == 1 ? " was" : "s were");
    if (!count)
        return 0;
    plan->step_gpus = malloc(count * sizeof(*plan->step_gpus));
    if (!plan->step_gpus)
        return fail_memory(error);
    for (unsigned gpu = 0; gpu < count; gpu++) {
        if (gpu_allocated(plan, gpu))
            plan->step_gpus[plan->step_gpu_count++] = gpu;
    }
    return 0;
}

int gpus_choose(struct libbind_plan *plan, struct libbind_error **error)
{
    plan->gpu_mode = plan->policy.gpu;
    if (plan->gpu_mode == GPU_OFF)
        return 0;
    if (list_allocation(plan, error) < 0)
        return -1;
    plan->gpus_confined =
        plan->step->has_gpus_confined ? plan->step->gpus_confined : gpu_lists_show_cgroup(plan);

    if (!plan->step->keep_gpus) {
        respect_variables(plan);
    } else if (plan->gpu_mode != GPU_KEEP) {
        plan_note(plan, LIBBIND_NOTE_REASON,
                  "the GPUs were bound at launch, and that binding is kept in place of gpu=");
        plan->gpu_mode = GPU_KEEP;
    }
    if (plan->gpu_mode == GPU_KEEP) {
        note_stack(plan, VENDOR_AMD);
        return 0;
    }

    if (!plan->step_gpu_count) {
        bool counts_on_them = plan->gpu_mode == GPU_COUNT && policy_asks(&plan->policy, WORD_GPU);

        plan_note(plan, counts_on_them ? LIBBIND_NOTE_WARNING : LIBBIND_NOTE_REASON,
                  "the %s has no GPUs, so no task is given one",
                  plan->node->gpu_count ? "step" : "node");
        return 0;
    }
    note_vendors(plan);
    return check_count(plan, error);
}
