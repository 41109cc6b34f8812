/* What the user is told about the budget. */
#include "plan/fabric/fabric.h"

#include "base/error.h"

static void add_units(struct text *text, const struct libbind_plan *plan,
                      const struct supply *supply)
{
    if (supply->unit != NONE)
        text_add(text, "hfi1_%u", supply->unit);
    else
        text_add(text, "each of %u units", set_count(&plan->fabric->units));
}

static void note_supply(struct libbind_plan *plan, const struct supply *supply)
{
    const struct fabric_plan *fabric = plan->fabric;
    struct text text = {0};
    unsigned contexts = 0;

    for (unsigned i = supply->holdings.first; i < span_end(supply->holdings); i++)
        contexts += holding_contexts(&fabric->holdings[i]);
    add_units(&text, plan, supply);
    text_add(&text, ": %u task%s on %u context%s", supply->tasks, plural(supply->tasks), contexts,
             plural(contexts));
    if (plan->node->contexts_known)
        text_add(&text, " of %u", supply->contexts);
    if (supply->size > 1)
        text_add(&text, ", shared %s%u ways", fabric->pooled ? "with other steps " : "up to ",
                 supply->size);
    if (supply->promised || supply->outside)
        text_add(&text, "; other steps were promised %u, and other processes hold %u",
                 supply->promised, supply->outside);
    note_reason(&plan->notes, "contexts", "%s", text_string(&text));
    plan->notes.failed = plan->notes.failed || text.failed;
    text_clear(&text);
}

void note_budget(struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned share = plan->policy.share;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        if (fabric->supplies[i].tasks)
            note_supply(plan, &fabric->supplies[i]);
    if (fabric->allowance)
        note_reason(&plan->notes, "contexts",
                    "the step has %u of %u cores, so it leaves contexts for other jobs",
                    plan->placement.step_cores, plan->node->core_count);
    if (fabric->runtime == &psm2_runtime)
        psm2_check(plan);
    if (share > 1 && fabric->demand.obstacle)
        note_warning(&plan->notes, "contexts", "share=%u has no effect: %s", share,
                     fabric->demand.obstacle);
    else if (share > 1 && fabric->size != share)
        note_warning(&plan->notes, "contexts", "contexts are shared %u ways, not %u: %s",
                     fabric->size, share,
                     fabric->demand.group_size ? "the environment says so"
                                               : "the step would need too many");
    if (fabric->size > SAFE_GROUP_SIZE && fabric->runtime == &psm2_runtime)
        note_warning(
            &plan->notes, "contexts",
            "contexts are shared %u ways, and some builds of libpsm2, Debian's among them, "
            "crash above %d",
            fabric->size, SAFE_GROUP_SIZE);
}

static void add_need(struct text *text, const struct libbind_plan *plan, unsigned size)
{
    unsigned tasks = plan->placement.task_count;
    unsigned endpoints = plan->fabric->demand.endpoints;
    unsigned long long contexts = divide_up((unsigned long long)tasks * endpoints, size);

    text_add(text, "%u task%s", tasks, plural(tasks));
    if (endpoints > 1)
        text_add(text, " x %u endpoints", endpoints);
    text_add(text, " need%s %llu %s context%s", tasks == 1 ? "s" : "", contexts,
             plan->fabric->runtime->name, contexts == 1 ? "" : "s");
    if (size > 1 && tasks > 1)
        text_add(text, " even when shared %u ways", size);
}

static void add_supply(struct text *text, const struct libbind_plan *plan,
                       const struct supply *supply)
{
    add_units(text, plan, supply);
    text_add(text, " has %u", supply->room);
    if (supply->promised || supply->outside)
        text_add(text, " left of %u (%u promised to other steps, %u held by other processes)",
                 supply->contexts, supply->promised, supply->outside);
}

static void add_supplies(struct text *text, const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned long long room = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++) {
        text_add(text, "%s", i ? ", " : "; ");
        add_supply(text, plan, &fabric->supplies[i]);
        room += fabric->supplies[i].room;
    }
    if (fabric->supply_count > 1)
        text_add(text, ", %llu in all", room);
    if (fabric->supply_count > 1 && fabric->demand.endpoints > 1)
        text_add(text, "; a task's endpoints are all on one unit");
    if (fabric->supplies[0].unit == NONE && !fabric->demand.multirail)
        text_add(text, "; with the unit left to %s, any one may get all the tasks",
                 fabric->runtime->name);
}

static void describe_shortage(struct text *text, const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    const struct demand *demand = &fabric->demand;

    if (fabric->supply_count == 0) {
        add_need(text, plan, 1);
        text_add(text, "; %s names no active unit", fabric->runtime->unit_variable);
    } else {
        add_need(text, plan, budget_largest_size(fabric));
        add_supplies(text, plan);
        if (demand->obstacle)
            text_add(text, "; %s", demand->obstacle);
        else if (demand->most_groups)
            text_add(text, "; PSM2_MAX_CONTEXTS_PER_JOB allows %u", demand->most_groups);
    }
    text_add(text, "; %s", fabric->declared ? "" : "if they use Omni-Path, ");
    text_add_advice(text, plan);
}

/* A step that may never touch the fabric is not warned merely because its neighbours do. */
static bool only_outsiders_are_in_the_way(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned long long unclaimed = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        unclaimed += fabric->supplies[i].contexts -
                     least_of(fabric->supplies[i].promised, fabric->supplies[i].contexts);
    return plan->placement.task_count <= unclaimed;
}

int report_shortage(struct libbind_plan *plan, struct libbind_error **error)
{
    struct text text = {0};
    int result = 0;

    describe_shortage(&text, plan);
    if (text.failed)
        result = fail_memory(error);
    else if (plan->fabric->declared)
        result = fail(error, LIBBIND_ERROR_UNMET, "%s", text.data);
    else
        note_add(&plan->notes,
                 only_outsiders_are_in_the_way(plan) ? LIBBIND_NOTE_REASON : LIBBIND_NOTE_WARNING,
                 LIBBIND_SCOPE_STEP, "contexts", "%s", text.data);
    text_clear(&text);
    return result;
}
