/* What an OpenMP runtime is told. */
#include "plan/plan.h"

/* Lists the task's own cores or CPUs. The abstract place names would mean the whole mask, which
 * after bind= other tasks have too. */
static void offer_own_places(const struct libbind_plan *plan, const struct task *task,
                             struct variables *variables)
{
    struct text places = {0};
    unsigned core = NONE;

    for (unsigned i = task->own_cpus.first; i < span_end(task->own_cpus); i++) {
        const struct cpu *cpu = &plan->node->cpus[plan->cpus[i]];
        bool opens = plan->threads_are_cpus || cpu->core != core;

        text_add(&places, "%s%u", core == NONE ? "{" : opens ? "},{" : ",", cpu->os);
        core = cpu->core;
    }
    if (places.failed)
        variables_fail(variables);
    variables_offer(variables, "OMP_PLACES", "%s}", text_string(&places));
    text_clear(&places);
}

static void pin(const struct libbind_plan *plan, const struct task *task,
                struct variables *variables)
{
    /* Ours would override these, or be overridden by them with a warning from the runtime. */
    if (user_variable(plan->step, "GOMP_CPU_AFFINITY") || user_variable(plan->step, "KMP_AFFINITY"))
        return;
    variables_offer(variables, "OMP_PROC_BIND", "spread");
    if (task->cpus.count != task->own_cpus.count)
        offer_own_places(plan, task, variables);
    else
        variables_offer(variables, "OMP_PLACES", plan->threads_are_cpus ? "threads" : "cores");
}

void openmp_variables(const struct libbind_plan *plan, unsigned task, struct variables *variables)
{
    const struct libbind_policy *policy = &plan->policy;
    bool asked = policy_asks(policy, WORD_OMP) || policy_asks(policy, WORD_THREADS);
    unsigned threads = plan->tasks[task].threads;

    if (policy->omp == OMP_OFF || (plan->starts_launcher && !asked))
        return;
    /* A lone task with no size may be a launcher that we do not know, or a process pool. */
    if (threads && (plan->sized || plan->task_count > 1 || policy->omp == OMP_PIN))
        variables_offer(variables, "OMP_NUM_THREADS", "%u", threads);
    if (policy->omp == OMP_PIN)
        pin(plan, &plan->tasks[task], variables);
}
