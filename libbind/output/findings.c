#include "output/findings.h"

#include "base/hash.h"
#include "output/output.h"
#include "runtimes/runtimes.h"

const char *const finding_names[FINDING_COUNT] = {
    [THREADS_EXCEED_CPUS] = "threads-exceed-cpus",
    [CPUS_SHARED] = "cpus-shared",
    [CORES_IDLE] = "cores-idle",
    [UNBOUND] = "unbound",
    [GPU_FAR] = "gpu-far",
    [ADAPTER_FAR] = "adapter-far",
    [CONTEXTS_SHORT] = "contexts-short",
    [MASK_SHRANK] = "mask-shrank",
};

static void step_cpus(const struct outcome *outcome, struct set *cpus)
{
    *cpus = (struct set){0};
    for (unsigned i = 0; i < outcome->node->cpu_count; i++)
        set_add(cpus, outcome->node->cpus[i].os);
    if (outcome->step->has_cpus)
        set_intersect(cpus, &outcome->step->cpus);
}

void outcome_mask(const struct outcome *outcome, unsigned task, struct set *cpus)
{
    const struct task_lists *lists = &outcome->step->task_cpus;
    struct span list = lists->spans ? lists->spans[task] : (struct span){0};
    const struct placement *placement = outcome->applied ? &outcome->plan->placement : NULL;

    *cpus = (struct set){0};
    if (placement && (!placement->keeps_cpus || placement->traded)) {
        plan_task_set(outcome->plan, task, LIBBIND_TASK_CPUS, cpus);
        return;
    }
    for (unsigned i = list.first; i < span_end(list); i++)
        set_add(cpus, lists->numbers[i]);
    if (!list.count)
        step_cpus(outcome, cpus);
    if (placement)
        plan_free_reserved_cpus(outcome->plan, cpus);
}

/* What the tasks' masks add up to. */
struct survey {
    unsigned core_of[MAX_CPUS]; /* by OS number; 0 for a CPU that the node lacks */
    unsigned user_threads;
    unsigned step_cpu_count; /* which a task has if the launcher gave it no mask */
    struct set cpus;
    struct set cores;
    bool overlap;
    /* By lowest domain, a hash of the domains of the latest task that spanned several. */
    uint32_t spanned[MAX_CPUS];
    unsigned findings;
};

/* Nearness goes by domain, even where a device hangs under one of its caches. */
static bool is_beside(const struct libbind_node *node, const struct set *domains, struct span cores)
{
    for (unsigned core = cores.first; core < span_end(cores); core++) {
        if (set_has(domains, node->cores[core].domain))
            return true;
    }
    return false;
}

/* Only a device that the task is known to use counts: its own GPU, or a declared step's unit. */
static unsigned find_far_devices(const struct outcome *outcome, unsigned task,
                                 const struct set *domains)
{
    const struct libbind_plan *plan = outcome->plan;
    struct span gpus = plan->placement.tasks[task].gpus;
    struct span adapters = plan->adapters.of_task[task];
    bool gpu_near = !gpus.count || !(outcome->applied || plan->gpus.task_gpus.spans);
    bool adapter_near = !adapters.count || !outcome->applied || !policy_declares(&plan->policy);

    for (unsigned i = gpus.first; !gpu_near && i < span_end(gpus); i++)
        gpu_near =
            is_beside(plan->node, domains, plan->node->gpus[plan->placement.gpus[i]].slot.cores);
    for (unsigned i = adapters.first; !adapter_near && i < span_end(adapters); i++)
        adapter_near =
            is_beside(plan->node, domains, plan->node->adapters[plan->adapters.list[i]].slot.cores);
    return !gpu_near << GPU_FAR | !adapter_near << ADAPTER_FAR;
}

static bool spans_as_another(struct survey *survey, const struct set *domains)
{
    struct hash hash = HASH_32;

    if (set_count(domains) < 2)
        return false;
    for (unsigned domain = 0; (domain = set_next(domains, domain)) != NONE; domain++)
        hash = hash_bytes(hash, &domain, sizeof domain);
    uint32_t *latest = &survey->spanned[set_next(domains, 0)];
    bool same = *latest == (uint32_t)hash.value;
    *latest = (uint32_t)hash.value;
    return same;
}

static void survey_task(const struct outcome *outcome, unsigned task, struct survey *survey)
{
    const struct task_lists *launched = &outcome->step->task_cpus;
    unsigned threads = outcome->applied ? openmp_our_threads(outcome->plan, task) : 0;
    struct set mask;
    struct set domains = {0};
    unsigned given = launched->spans ? launched->spans[task].count : 0;

    outcome_mask(outcome, task, &mask);
    for (unsigned cpu = 0; (cpu = set_next(&mask, cpu)) != NONE; cpu++) {
        survey->overlap |= set_has(&survey->cpus, cpu);
        set_add(&survey->cpus, cpu);
        set_add(&survey->cores, survey->core_of[cpu]);
        set_add(&domains, outcome->node->cores[survey->core_of[cpu]].domain);
    }
    if (spans_as_another(survey, &domains))
        survey->findings |= 1U << UNBOUND;
    if (most_of(threads, survey->user_threads) > set_count(&mask))
        survey->findings |= 1U << THREADS_EXCEED_CPUS;
    if (set_count(&mask) < (given ? given : survey->step_cpu_count))
        survey->findings |= 1U << MASK_SHRANK;
    if (outcome->plan)
        survey->findings |= find_far_devices(outcome, task, &domains);
}

unsigned outcome_findings(const struct outcome *outcome)
{
    const struct libbind_node *node = outcome->node;
    struct survey survey = {.user_threads = openmp_user_threads(outcome->step)};
    struct set held;
    bool idle = false;

    for (unsigned i = 0; i < node->cpu_count; i++)
        survey.core_of[node->cpus[i].os] = node->cpus[i].core;
    step_cpus(outcome, &held);
    survey.step_cpu_count = set_count(&held);
    for (unsigned task = 0; task < outcome->step->tasks; task++)
        survey_task(outcome, task, &survey);
    if (outcome->plan)
        set_remove(&held, &outcome->plan->placement.reserved);
    for (unsigned cpu = 0; (cpu = set_next(&held, cpu)) != NONE; cpu++)
        idle |= !set_has(&survey.cores, survey.core_of[cpu]);
    bool short_of_contexts = outcome->plan && notes_have(&outcome->plan->notes, "contexts-short");
    return survey.findings | idle << CORES_IDLE | (idle && survey.overlap) << CPUS_SHARED |
           short_of_contexts << CONTEXTS_SHORT;
}
