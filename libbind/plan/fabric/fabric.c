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

struct fabric_plan *fabric_new(const struct inputs *inputs, const struct fabric_facts *facts)
{
    const struct libbind_policy *policy = inputs->policy;
    struct fabric_plan *fabric = calloc(1, sizeof *fabric);

    if (!fabric)
        return NULL;
    fabric->in = *inputs;
    fabric->facts = *facts;
    fabric->provider = facts->providers.likeliest;
    fabric->task_count = facts->placement->task_count;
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
    return fabric;
}

/* A step that did not declare, and has room, needs at most to be shown its nearest unit. */
static unsigned providers_to_tell(const struct fabric_plan *fabric)
{
    if (fabric->declared || fabric->crowded)
        return fabric->facts.providers.all;
    return fabric->in.policy->layout == LAYOUT_SAFE ? 0 : 1U << fabric->provider->word;
}

/* Leaves the tasks NULL where they do not fit. */
static int budget(struct fabric_plan *fabric, struct adapter_plan *adapters,
                  struct libbind_error **error)
{
    if (supplies_measure(fabric, error) < 0)
        return -1;
    if (fabric->supply_count == 0)
        return 0;
    fabric->tasks = calloc(fabric->task_count, sizeof *fabric->tasks);
    if (!fabric->tasks)
        return fail_memory(error);
    supplies_prefer(fabric, adapters);
    if (!budget_settle(fabric)) {
        free(fabric->tasks);
        fabric->tasks = NULL;
        return 0;
    }
    supplies_assign(fabric, adapters);
    fabric->no_second_context = !budget_has_second_context(fabric);
    return holdings_find(fabric, error);
}

/* The variables that keep one provider from sharing mean nothing to another, which the program may
 * have instead. Replaces the plan with one for that provider, if the step then fits. */
static int try_runner_up(struct fabric_plan **fabric, struct adapter_plan *adapters,
                         struct notes *notes, struct libbind_error **error)
{
    struct fabric_facts facts = (*fabric)->facts;
    const struct provider *provider = facts.providers.runner_up;

    if (!provider || !(*fabric)->demand.obstacle)
        return 0;
    facts.providers.likeliest = provider;
    facts.providers.all = 1U << provider->word;

    struct fabric_plan *trial = fabric_new(&(*fabric)->in, &facts);
    int result = trial ? budget(trial, adapters, error) : fail_memory(error);
    if (!trial || result < 0 || !trial->tasks) {
        fabric_free(trial);
        return result;
    }
    note_reason(notes, "contexts", "the step is planned for %s, in case it uses that",
                provider->name);
    note_budget(trial, notes);
    fabric_free(*fabric);
    *fabric = trial;
    return 0;
}

static int budget_and_report(struct fabric_plan **fabric, struct adapter_plan *adapters,
                             struct notes *notes, struct libbind_error **error)
{
    if (budget(*fabric, adapters, error) < 0)
        return -1;
    if ((*fabric)->tasks)
        note_budget(*fabric, notes);
    else if ((*fabric)->supply_count == 0 && (*fabric)->demand.unit == NONE)
        note_reason(notes, "contexts", "no active Omni-Path unit is eligible");
    else if (report_shortage(*fabric, notes, error) < 0)
        return -1;
    else
        return try_runner_up(fabric, adapters, notes, error);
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

    *result = fabric_new(inputs, facts);
    if (!*result)
        return fail_memory(error);
    if (counted && (*result)->demand.endpoints > 0 &&
        budget_and_report(result, adapters, notes, error) < 0)
        return -1;
    (*result)->told = providers_to_tell(*result);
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
