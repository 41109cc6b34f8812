/* What the user is told about the budget. */
#include "plan/fabric/budget.h"

#include "base/error.h"

static void add_units(struct text *text, const struct fabric_plan *fabric,
                      const struct supply *supply)
{
    if (supply->unit != NONE)
        text_add(text, "hfi1_%u", supply->unit);
    else
        text_add(text, "each of %u units", set_count(&fabric->units));
}

static void note_supply(const struct fabric_plan *fabric, const struct supply *supply,
                        struct notes *notes)
{
    struct text text = {0};
    unsigned contexts = 0;

    for (unsigned i = supply->holdings.first; i < span_end(supply->holdings); i++)
        contexts += holding_contexts(&fabric->holdings[i]);
    add_units(&text, fabric, supply);
    text_add(&text, ": %u task%s on %u context%s", supply->tasks, plural(supply->tasks), contexts,
             plural(contexts));
    if (fabric->in.node->contexts_known)
        text_add(&text, " of %u", supply->contexts);
    if (supply->ways > 1)
        text_add(&text, ", shared %s%u ways", fabric->pooled ? "with other steps " : "up to ",
                 supply->ways);
    if (!fabric->in.node->contexts_known)
        text_add(&text, "; the unit's contexts are not known, so none are budgeted");
    if (supply->promised || supply->outside)
        text_add(&text, "; other steps were promised %u, and other processes hold %u",
                 supply->promised, supply->outside);
    note_reason(notes, "contexts", "%s", text_string(&text));
    text_drop(&text, &notes->failed);
}

void note_budget(const struct fabric_plan *fabric, struct notes *notes)
{
    unsigned share = fabric->in.policy->share;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        if (fabric->supplies[i].tasks)
            note_supply(fabric, &fabric->supplies[i], notes);
    if (fabric->allowance)
        note_reason(notes, "contexts",
                    "the step has %u of %u cores, so it leaves contexts for other jobs",
                    fabric->facts.placement->step_cores, fabric->in.node->core_count);
    if (fabric->crowded)
        note_add(notes, LIBBIND_NOTE_REASON, LIBBIND_SCOPE_NODE, "contexts-short",
                 "left alone, the step could run out of contexts");
    if (fabric->no_second_context)
        note_reason(
            notes, "second-context",
            "one more context a task would not fit, so MPI and SHMEM are told to take none");
    if (share > 1 && fabric->demand.obstacle)
        note_warning(notes, "contexts", "share=%u has no effect: %s", share,
                     fabric->demand.obstacle);
    else if (share > 1 && fabric->ways != share)
        note_warning(
            notes, "contexts", "contexts are shared %u ways, not %u: %s", fabric->ways, share,
            fabric->demand.ways ? "the environment says so" : "the step would need too many");
}

static void add_need(struct text *text, const struct fabric_plan *fabric, unsigned ways)
{
    unsigned tasks = fabric->task_count;
    unsigned endpoints = fabric->demand.endpoints;
    unsigned long long contexts = divide_up((unsigned long long)tasks * endpoints, ways);

    text_add(text, "%u task%s", tasks, plural(tasks));
    if (endpoints > 1)
        text_add(text, " x %u endpoints", endpoints);
    text_add(text, " need%s %llu %s context%s", tasks == 1 ? "s" : "", contexts,
             fabric->provider->name, contexts == 1 ? "" : "s");
    if (ways > 1 && tasks > 1)
        text_add(text, " even when shared %u ways", ways);
}

static void add_supplies(struct text *text, const struct fabric_plan *fabric)
{
    unsigned long long room = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++) {
        const struct supply *supply = &fabric->supplies[i];

        text_add(text, "%s", i ? ", " : "; ");
        add_units(text, fabric, supply);
        text_add(text, " has %u", supply->room);
        if (supply->promised || supply->outside)
            text_add(text, " left of %u (%u promised to other steps, %u held by other processes)",
                     supply->contexts, supply->promised, supply->outside);
        room += supply->room;
    }
    if (fabric->supply_count > 1)
        text_add(text, ", %llu in all", room);
    if (fabric->supply_count > 1 && fabric->demand.endpoints > 1)
        text_add(text, "; a task's endpoints are all on one unit");
    if (fabric->supplies[0].unit == NONE && !fabric->demand.multirail)
        text_add(text, "; with the unit left to %s, any one may get all the tasks",
                 fabric->provider->name);
}

static void describe_shortage(struct text *text, const struct fabric_plan *fabric)
{
    const struct demand *demand = &fabric->demand;

    if (fabric->supply_count == 0) {
        add_need(text, fabric, 1);
        text_add(text, "; %s names no active unit", fabric->provider->unit_variable);
    } else {
        add_need(text, fabric, budget_most_ways(fabric));
        add_supplies(text, fabric);
        if (demand->obstacle)
            text_add(text, "; %s", demand->obstacle);
        else if (demand->most_contexts)
            text_add(text, "; %s allows %u", fabric->provider->cap_variable, demand->most_contexts);
    }
    text_add(text, "; %s", fabric->declared ? "" : "if they use Omni-Path, ");
    text_add_advice(text, fabric);
}

/* A step that may never touch the fabric is not warned merely because its neighbours do. */
static bool only_outsiders_are_in_the_way(const struct fabric_plan *fabric)
{
    unsigned long long unclaimed = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        unclaimed += fabric->supplies[i].contexts -
                     least_of(fabric->supplies[i].promised, fabric->supplies[i].contexts);
    return fabric->task_count <= unclaimed;
}

int report_shortage(const struct fabric_plan *fabric, struct notes *notes,
                    struct libbind_error **error)
{
    struct text text = {0};

    describe_shortage(&text, fabric);
    if (fabric->declared)
        return fail_text(error, LIBBIND_ERROR_UNMET, &text);
    note_add(notes,
             only_outsiders_are_in_the_way(fabric) ? LIBBIND_NOTE_REASON : LIBBIND_NOTE_WARNING,
             LIBBIND_SCOPE_STEP, "contexts-short", "%s", text_string(&text));
    text_drop(&text, &notes->failed);
    return 0;
}
