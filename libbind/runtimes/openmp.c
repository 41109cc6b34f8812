/* What an OpenMP runtime is told. */
#include "runtimes/runtimes.h"

#include <stdlib.h>

#define THREADS "OMP_NUM_THREADS"

/* In a list, as for nested regions, the first number counts. */
unsigned openmp_user_threads(const struct libbind_step *step)
{
    const char *value = user_setting(step, THREADS);
    long threads = value ? strtol(value, NULL, 10) : 0;

    return threads < 0 ? 0 : threads > MAX_TASKS ? MAX_TASKS : (unsigned)threads;
}

static bool is_told(const struct libbind_plan *plan)
{
    const struct libbind_policy *policy = &plan->policy;
    bool asked = policy_asks(policy, WORD_OMP) || policy_asks(policy, WORD_THREADS);

    return policy->omp != OMP_OFF && !plan->placement.hands_off &&
           (asked || !step_starts_launcher(plan->step));
}

unsigned openmp_our_threads(const struct libbind_plan *plan, unsigned task)
{
    const struct placement *placement = &plan->placement;
    /* A lone task with no size may be a launcher that we do not know, or a process pool. */
    bool wanted = placement->sized || placement->task_count > 1 || plan->policy.omp == OMP_PIN ||
                  plan->policy.spare;

    return wanted && is_told(plan) && !user_variable(plan->step, THREADS)
               ? placement->tasks[task].threads
               : 0;
}

static void offer_text(struct variables *variables, const char *name, struct text *value)
{
    variables_offer(variables, name, "%s", text_string(value));
    text_drop(value, &variables->failed);
}

/* Lists the task's own cores or CPUs. The abstract place names would mean the whole mask, with its
 * spare cores and, after bind=, with other tasks' too. */
static void offer_own_places(const struct placement *placement, const struct task *task,
                             struct variables *variables)
{
    struct text places = {0};
    unsigned core = NONE;

    for (unsigned i = task->own_cpus.first; i < span_end(task->own_cpus) - task->spare_cpus; i++) {
        const struct cpu *cpu = &placement->node->cpus[placement->cpus[i]];
        bool opens = placement->threads_are_cpus || cpu->core != core;
        text_add(&places, "%s%u", core == NONE ? "{" : opens ? "},{" : ",", cpu->os);
        core = cpu->core;
    }
    text_add(&places, "}");
    offer_text(variables, "OMP_PLACES", &places);
}

static void pin(const struct libbind_plan *plan, const struct task *task,
                struct variables *variables)
{
    /* Ours would override these, or be overridden by them with a warning from the runtime. */
    if (user_variable(plan->step, "GOMP_CPU_AFFINITY") || user_variable(plan->step, "KMP_AFFINITY"))
        return;
    variables_offer(variables, "OMP_PROC_BIND", "spread");
    if (task->cpus.count != task->own_cpus.count || task->spare_cpus)
        offer_own_places(&plan->placement, task, variables);
    else
        variables_offer(variables, "OMP_PLACES",
                        plan->placement.threads_are_cpus ? "threads" : "cores");
}

static void name_spare_cpus(const struct placement *placement, const struct task *task,
                            struct variables *variables)
{
    struct span spare = {span_end(task->own_cpus) - task->spare_cpus, task->spare_cpus};
    struct set cpus = {0};
    struct text list = {0};

    placement_cpu_set(placement, spare, &cpus);
    text_add_set(&list, &cpus);
    offer_text(variables, "LIBBIND_SPARE_CPUS", &list);
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    const struct task *placed = &plan->placement.tasks[variables->task];
    unsigned threads = openmp_our_threads(plan, variables->task);

    if (threads)
        variables_offer(variables, THREADS, "%u", threads);
    if (plan->policy.omp == OMP_PIN && is_told(plan))
        pin(plan, placed, variables);
    if (placed->spare_cpus)
        name_spare_cpus(&plan->placement, placed, variables);
}

const struct runtime openmp_runtime = {.variables = write_variables};
