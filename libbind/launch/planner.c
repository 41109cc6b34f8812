#include "launch/planner.h"

#include "base/error.h"
#include "plan/fabric/fabric.h"
#include "runtimes/devices/gpu-choice.h"
#include "runtimes/runtimes.h"

#include <stdlib.h>

const char *libbind_version(void)
{
    return LIBBIND_VERSION;
}

static int choose_fabric(struct libbind_plan *plan, const struct inputs *inputs,
                         const struct libbind_claims *claims, struct libbind_error **error)
{
    struct fabric_facts facts = {runtimes_providers(inputs), &plan->placement, claims};

    return fabric_choose(inputs, &facts, &plan->adapters, &plan->fabric, &plan->notes, error);
}

static int run_stages(struct libbind_plan *plan, const struct libbind_claims *claims,
                      const struct loads *loads, struct libbind_error **error)
{
    struct inputs inputs = {plan->node, &plan->policy, plan->step};
    struct placement_facts facts = {&plan->gpus, loads, openmp_user_threads(plan->step)};
    struct notes *notes = &plan->notes;
    bool on = plan->policy.layout != LAYOUT_OFF;

    if (gpus_choose(&inputs, &plan->gpus, notes, error) < 0)
        return -1;
    plan->node = inputs.node = plan->gpus.node;
    if (place_tasks(&inputs, &facts, &plan->placement, notes, error) < 0 ||
        memory_choose(&inputs, &plan->placement, &plan->memory, notes, error) < 0 ||
        adapters_choose(&inputs, &plan->gpus, &plan->placement, &plan->adapters, notes, error) <
            0 ||
        (on && choose_fabric(plan, &inputs, claims, error) < 0) || runtimes_review(plan, error) < 0)
        return -1;
    if (on && step_starts_launcher(plan->step))
        note_reason(
            notes, "launcher",
            "%s is a launcher, so it gets no thread or rank variables unless the policy asks",
            plan->step->program ? plan->step->program : "the program");
    return notes->failed ? fail_memory(error) : 0;
}

struct libbind_plan *plan_make(const struct libbind_node *node, const struct libbind_policy *policy,
                               const struct libbind_step *step, const struct libbind_claims *claims,
                               struct libbind_error **error)
{
    struct libbind_plan *plan = calloc(1, sizeof *plan);
    struct loads *loads = NULL;

    if (!plan) {
        fail_memory(error);
        return NULL;
    }
    plan->node = node;
    plan->step = step;
    plan->policy = policy ? *policy : default_policy;
    if (plan->policy.layout == LAYOUT_SAFE)
        policy_reduce_to_safe(&plan->policy);
    if (claims_count_loads(claims, step, &loads, error) < 0 ||
        run_stages(plan, claims, loads, error) < 0) {
        libbind_plan_free(plan);
        plan = NULL;
    }
    free(loads);
    return plan;
}

struct libbind_plan *libbind_plan_new(const struct libbind_node *node,
                                      const struct libbind_policy *policy,
                                      const struct libbind_step *step, struct libbind_error **error)
{
    if (node && step)
        return plan_make(node, policy, step, step->claims, error);
    fail_null(error, __func__, "a node and a step");
    return NULL;
}

void libbind_plan_free(struct libbind_plan *plan)
{
    if (!plan)
        return;
    notes_clear(&plan->notes);
    fabric_free(plan->fabric);
    adapter_plan_clear(&plan->adapters);
    memory_free(plan->memory);
    placement_clear(&plan->placement);
    step_gpus_clear(&plan->gpus);
    free(plan);
}
