/* Plans a step round a ledger's claims, and records its own. */
#include "base/error.h"
#include "claims/ledger.h"
#include "launch/launch.h"
#include "launch/planner.h"
#include "plan/fabric/fabric.h"

#include <stdlib.h>
#include <string.h>

enum {
    BRIEF_WAIT_MILLISECONDS = 200, /* a claim of cores or GPUs is not worth a longer one */
};

bool may_claim_cores(const struct libbind_policy *policy, const struct libbind_step *step)
{
    if (policy->layout == LAYOUT_OFF || policy->layout == LAYOUT_SAFE)
        return false;
    return policy->gpu == GPU_COUNT || policy->threads || policy->layout == LAYOUT_COMPACT ||
           (!policy->by_default && (step->cpus_per_task || step->job_cpus || step->cpus_per_gpu));
}

/* Leaves `*list` NULL for an empty set. Returns false when out of memory. */
static bool make_list(const struct set *set, char **list)
{
    return set_next(set, 0) == NONE || (*list = set_as_list(set, NULL));
}

static bool list_cores_and_gpus(const struct placement *placement, struct claim *claim)
{
    struct set cpus = {0};
    struct set used = {0};
    struct set gpus = {0};

    if (!placement->claims_cpus && !placement->claims_gpus)
        return true;
    for (unsigned i = 0; i < placement->task_count; i++) {
        const struct task *task = &placement->tasks[i];

        if (placement->claims_cpus)
            placement_cpu_set(placement, task->own_cpus, &cpus);
        for (unsigned j = task->gpus.first; placement->claims_gpus && j < span_end(task->gpus); j++)
            set_add(&used, placement->gpus[j]);
    }
    for (unsigned gpu = 0; (gpu = set_next(&used, gpu)) != NONE; gpu++) {
        struct span numbers = gpu_claim_numbers(placement->node, gpu);

        for (unsigned i = numbers.first; i < span_end(numbers); i++)
            set_add(&gpus, i);
    }
    return make_list(&cpus, &claim->lists[CLAIM_CPUS]) &&
           make_list(&gpus, &claim->lists[CLAIM_GPUS]);
}

static void write_claim(struct libbind_ledger *ledger, const struct libbind_plan *plan,
                        const struct libbind_claims *others, struct libbind_error **fault)
{
    struct claim claim = plan->fabric ? plan->fabric->claim : (struct claim){0};

    claim.user = plan->step->user;
    claim.name = strdup(plan->step->name ? plan->step->name : "unnamed");
    for (unsigned i = 0; i < claim.holding_count; i++)
        if (claim.holdings[i].outside)
            claim.lists[CLAIM_BESIDE] = others->undeclared.data;
    if (!claim.name || !list_cores_and_gpus(&plan->placement, &claim)) {
        fail_memory(*fault ? NULL : fault);
    } else if (claim.holding_count || claim.lists[CLAIM_CPUS] || claim.lists[CLAIM_GPUS]) {
        make_printable(claim.name);
        ledger_write_claim(ledger, &claim, fault);
    }
    free(claim.name);
    free(claim.lists[CLAIM_CPUS]);
    free(claim.lists[CLAIM_GPUS]);
}

static void note_fault(struct libbind_plan *plan, const struct libbind_error *fault)
{
    if (plan->fabric || plan->placement.claims_cpus || plan->placement.claims_gpus)
        note_add(&plan->notes, LIBBIND_NOTE_WARNING, LIBBIND_SCOPE_NODE, "ledger",
                 "%s; %s may be promised twice", libbind_error_message(fault),
                 plan->fabric ? "a fabric context" : "a core or a GPU");
}

struct libbind_plan *libbind_ledger_plan(struct libbind_ledger *ledger, struct libbind_node *node,
                                         const struct libbind_policy *policy,
                                         const struct libbind_step *step,
                                         struct libbind_error **error)
{
    struct libbind_error *fault = NULL;

    if (!ledger || !node || !step) {
        fail_null(error, __func__, "a ledger, a node and a step");
        return NULL;
    }
    policy = policy ? policy : &default_policy;
    if (policy_declares(policy) && node->unit_count)
        ledger_take_guard(ledger, LONGEST_WAIT_MILLISECONDS, &fault);
    else if (may_claim_cores(policy, step))
        ledger_take_guard(ledger, BRIEF_WAIT_MILLISECONDS, NULL);

    struct libbind_claims *others = ledger_read(ledger, node, step, &fault, error);
    struct libbind_plan *plan = others ? plan_make(node, policy, step, others, error) : NULL;
    if (plan)
        write_claim(ledger, plan, others, &fault);
    ledger_release_guard(ledger);

    if (plan && fault)
        note_fault(plan, fault);
    libbind_error_free(fault);
    libbind_claims_free(others);
    return plan;
}
