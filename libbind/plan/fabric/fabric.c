#include "plan/fabric/fabric.h"

#include "base/error.h"

#include <stdlib.h>
#include <strings.h>

static bool has_active_unit(const struct libbind_node *node)
{
    for (unsigned unit = 0; unit < node->unit_count; unit++)
        if (unit_is_active(node, unit))
            return true;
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

static bool needs_budget(struct libbind_plan *plan)
{
    const struct libbind_policy *policy = &plan->policy;

    if (policy->fabric == FABRIC_TCP || policy->fabric == FABRIC_OFF)
        return false;
    if (!has_active_unit(plan->node)) {
        if (policy->fabric != FABRIC_AUTO && policy_asks(policy, WORD_FABRIC))
            note_warning(&plan->notes, "contexts",
                         "fabric=%s has no effect: the node has no active Omni-Path unit",
                         policy_value_name(WORD_FABRIC, policy->fabric));
        return false;
    }
    if (step_starts_launcher(plan->step) && !job_declares(policy)) {
        note_reason(&plan->notes, "contexts",
                    "the fabric is left alone: all the launcher's children would get one unit and "
                    "one rank");
        return false;
    }
    return true;
}

static const struct fabric_runtime *choose_runtime(const struct libbind_plan *plan)
{
    const char *provider = user_setting(plan->step, "FI_PROVIDER");

    if (plan->policy.fabric == FABRIC_OPX ||
        (plan->policy.fabric == FABRIC_AUTO && provider && strcasecmp(provider, "opx") == 0))
        return &opx_runtime;
    return &psm2_runtime;
}

void demand_state(const struct libbind_plan *plan)
{
    const struct libbind_policy *policy = &plan->policy;
    struct fabric_plan *fabric = plan->fabric;

    fabric->runtime = choose_runtime(plan);
    fabric->declared = policy_declares(policy);
    fabric->demand = (struct demand){
        .endpoints = most_of(policy->endpoints, 1),
        .unit = NONE,
        .any_unit = policy->nic == NIC_OFF,
        .obstacle = policy->share == 1 ? "share=1 forbids sharing" : NULL,
    };
    fabric->runtime->read_demand(plan, fabric);
    if (fabric->demand.group_size == 1 && !fabric->demand.obstacle)
        fabric->demand.obstacle = "the environment allows one endpoint a context";
}

static int budget(struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;

    if (supplies_measure(plan, error) < 0)
        return -1;
    if (fabric->supply_count == 0 && fabric->demand.unit == NONE) {
        note_reason(&plan->notes, "contexts", "no active Omni-Path unit is eligible");
        return 0;
    }
    if (fabric->supply_count == 0)
        return report_shortage(plan, error);

    fabric->seats = calloc(plan->placement.task_count, sizeof *fabric->seats);
    if (!fabric->seats)
        return fail_memory(error);
    seats_prefer(plan);
    if (!budget_settle(plan)) {
        free(fabric->seats);
        fabric->seats = NULL;
        return report_shortage(plan, error);
    }
    seats_assign(plan);
    if (groups_form(plan, error) < 0)
        return -1;
    note_budget(plan);
    return 0;
}

int fabric_choose(struct libbind_plan *plan, struct libbind_error **error)
{
    if (!needs_budget(plan))
        return 0;

    plan->fabric = calloc(1, sizeof *plan->fabric);
    if (!plan->fabric)
        return fail_memory(error);
    demand_state(plan);
    if (plan->fabric->demand.endpoints > 0)
        return budget(plan, error);
    note_reason(&plan->notes, "contexts", "PSM2_DEVICES leaves out hfi, so no context is needed");
    return 0;
}

void fabric_free(struct fabric_plan *fabric)
{
    if (!fabric)
        return;
    claim_clear(&fabric->claim);
    free(fabric->holdings);
    free(fabric->seats);
    free(fabric->supplies);
    free(fabric);
}

static void fabric_variables(const struct libbind_plan *plan, unsigned task,
                             struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;

    if (!fabric)
        return;
    if (plan->policy.layout == LAYOUT_SAFE && !fabric->declared && fabric->size <= 1 &&
        (!fabric->seats || plan->placement.task_count <= fabric->supplies[0].room))
        return;
    if (fabric->seats && !fabric->demand.any_unit)
        variables_offer(variables, fabric->runtime->unit_variable, "%u",
                        fabric->supplies[fabric->seats[task].supply].unit);
    fabric->runtime->variables(plan, task, variables);
}

const struct runtime contexts_runtime = {.variables = fabric_variables};
