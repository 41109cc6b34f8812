#include "plan/fabric/budget.h"

#include "base/error.h"

#include <stdlib.h>

bool has_active_unit(const struct libbind_node *node)
{
    for (unsigned unit = 0; unit < node->unit_count; unit++)
        if (unit_is_active(node, unit))
            return true;
    return false;
}

static bool uses_units(const struct inputs *inputs, struct notes *notes)
{
    const struct libbind_policy *policy = inputs->policy;

    if (policy->fabric == FABRIC_TCP || policy->fabric == FABRIC_OFF)
        return false;
    if (has_active_unit(inputs->node))
        return true;
    if (policy->fabric != FABRIC_AUTO && policy_asks(policy, WORD_FABRIC))
        note_warning(notes, "contexts",
                     "fabric=%s has no effect: the node has no active Omni-Path unit",
                     policy_value_name(WORD_FABRIC, policy->fabric));
    return false;
}

/* A site's default does not speak for a launcher's children. */
static bool job_declares(const struct libbind_policy *policy)
{
    return policy_declares(policy) &&
           ((policy->fabric != FABRIC_AUTO && policy_asks(policy, WORD_FABRIC)) ||
            policy_asks(policy, WORD_ENDPOINTS) || policy_asks(policy, WORD_SHARE) ||
            policy_asks(policy, WORD_STREAMS));
}

void demand_state(struct fabric_plan *fabric)
{
    const struct libbind_policy *policy = fabric->in.policy;

    fabric->declared = policy_declares(policy);
    fabric->demand = (struct demand){
        .endpoints = most_of(policy->endpoints, 1),
        .unit = NONE,
        .any_unit = policy->nic == NIC_OFF,
        .obstacle = policy->share == 1 ? "share=1 forbids sharing" : NULL,
    };
    fabric->provider->read_demand(&fabric->in, &fabric->demand);
    if (fabric->demand.ways == 1 && !fabric->demand.obstacle)
        fabric->demand.obstacle = "the environment allows one endpoint a context";
    key_choose(fabric);
}

/* A step that did not declare, and has room, needs at most to be shown its nearest unit. */
static unsigned providers_to_tell(const struct fabric_plan *fabric)
{
    if (fabric->declared || fabric->crowded)
        return fabric->facts.providers.all;
    return fabric->in.policy->layout == LAYOUT_SAFE ? 0 : 1U << fabric->provider->word;
}

static int budget(struct fabric_plan *fabric, struct adapter_plan *adapters, struct notes *notes,
                  struct libbind_error **error)
{
    if (supplies_measure(fabric, error) < 0)
        return -1;
    if (fabric->supply_count == 0 && fabric->demand.unit == NONE) {
        note_reason(notes, "contexts", "no active Omni-Path unit is eligible");
        return 0;
    }
    if (fabric->supply_count == 0)
        return report_shortage(fabric, notes, error);

    fabric->tasks = calloc(fabric->task_count, sizeof *fabric->tasks);
    if (!fabric->tasks)
        return fail_memory(error);
    supplies_prefer(fabric, adapters);
    if (!budget_settle(fabric)) {
        free(fabric->tasks);
        fabric->tasks = NULL;
        return report_shortage(fabric, notes, error);
    }
    supplies_assign(fabric, adapters);
    if (holdings_find(fabric, error) < 0)
        return -1;
    fabric->no_second_context = !budget_has_second_context(fabric);
    note_budget(fabric, notes);
    return 0;
}

int fabric_choose(const struct inputs *inputs, const struct fabric_facts *facts,
                  struct adapter_plan *adapters, struct fabric_plan **result, struct notes *notes,
                  struct libbind_error **error)
{
    if (!uses_units(inputs, notes))
        return 0;

    /* A launcher's lone task starts all the node's ranks, and we do not know how many. */
    bool launcher = step_starts_launcher(inputs->step);
    bool counted = !launcher || (job_declares(inputs->policy) && facts->placement->task_count > 1);
    if (!counted)
        note_reason(notes, "contexts",
                    "contexts are not budgeted: all the launcher's children would get one unit and "
                    "one rank");
    if (launcher && !job_declares(inputs->policy))
        return 0;

    struct fabric_plan *fabric = *result = calloc(1, sizeof *fabric);
    if (!fabric)
        return fail_memory(error);
    fabric->in = *inputs;
    fabric->facts = *facts;
    fabric->provider = facts->providers.likeliest;
    fabric->task_count = facts->placement->task_count;
    demand_state(fabric);
    if (counted && fabric->demand.endpoints > 0 && budget(fabric, adapters, notes, error) < 0)
        return -1;
    fabric->told = providers_to_tell(fabric);
    return 0;
}

unsigned fabric_unit(const struct fabric_plan *fabric, unsigned task)
{
    if (fabric->demand.any_unit || fabric->tasks[task].chooses)
        return NONE;
    return fabric->supplies[fabric->tasks[task].supply].unit;
}

void fabric_free(struct fabric_plan *fabric)
{
    if (!fabric)
        return;
    claim_clear(&fabric->claim);
    free(fabric->holdings);
    free(fabric->tasks);
    free(fabric->supplies);
    free(fabric);
}
