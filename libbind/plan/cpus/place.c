/* The placement stage from end to end, and the reasons that it gives. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

static struct size size_asked(const struct placement *placement)
{
    const struct libbind_policy *policy = placement->policy;

    if (policy->threads)
        return (struct size){.need = policy->threads, .in_cpus = policy->smt != 0};
    if (placement->step->cpus_per_task)
        return (struct size){
            .need = placement->step->cpus_per_task, .in_cpus = true, .exact = true};
    return (struct size){.need = policy->layout == LAYOUT_COMPACT};
}

static bool all_masks_known(const struct placement *placement)
{
    for (unsigned i = 0; placement->keeps_cpus && i < placement->task_count; i++) {
        if (!task_mask_known(placement, &placement->tasks[i]))
            return false;
    }
    return true;
}

static void count_threads(struct placer *placer)
{
    struct placement *placement = placer->placement;
    const struct libbind_policy *policy = placement->policy;
    unsigned threads = policy->threads ? policy->threads : placement->step->cpus_per_task;

    placement->sized = threads != 0;
    placement->threads_are_cpus = policy->smt || (threads && !policy->threads);
    /* Slurm counted the CPUs of -c before smt= took some away: those threads are not wanted. */
    if (policy->smt && !policy->threads && !placer->size.exact)
        threads = 0;
    if (!threads && all_masks_known(placement))
        threads = smallest_mask(placer, policy->smt != 0);
    for (unsigned i = 0; i < placement->task_count; i++)
        placement->tasks[i].threads = threads;
}

/* Returns the group that holds an entry of placement.cpus. */
static struct span group_holding(const struct placer *placer, const struct group *groups,
                                 unsigned count, unsigned cpu)
{
    while (count > 1) {
        unsigned half = count / 2;
        bool later = cpu >= placer->cores[groups[half].cores.first].cpus.first;

        groups += later ? half : 0;
        count = later ? count - half : half;
    }
    return cpus_of(placer, groups->cores);
}

static void widen(struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned count;
    const struct group *groups =
        groups_push(placer, whole_pool(placer), placement->policy->bind, &count);

    for (struct task *task = placement->tasks; task < placement->tasks + placement->task_count;
         task++) {
        struct span first = group_holding(placer, groups, count, task->cpus.first);
        struct span last = group_holding(placer, groups, count, span_end(task->cpus) - 1);

        task->cpus = (struct span){first.first, span_end(last) - first.first};
    }
    groups_pop(placer, count);
    note_reason(placement->notes, "placement", "bind=%s widens the masks; the thread count stays",
                policy_value_name(WORD_BIND, placement->policy->bind));
}

static void explain_sharing(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned tasks = placement->task_count;
    unsigned cpus = placement->usable_cpus;
    unsigned asked = placement->policy->threads ? 0 : placement->step->cpus_per_task;

    if (tasks > cpus && tasks % cpus)
        note_reason(placement->notes, "placement",
                    "%u tasks outnumber %u CPUs: %u or %u share each", tasks, cpus, tasks / cpus,
                    tasks / cpus + 1);
    else if (tasks > cpus)
        note_reason(placement->notes, "placement", "%u tasks outnumber %u CPU%s: %u share each",
                    tasks, cpus, plural(cpus), tasks / cpus);
    else if (tasks > placer->core_count)
        note_reason(placement->notes, "placement",
                    "%u tasks outnumber %u core%s: they share cores, but no hardware thread", tasks,
                    placer->core_count, plural(placer->core_count));
    else
        note_reason(placement->notes, "placement", "%u task%s %s %u core%s in %u memory domain%s",
                    tasks, plural(tasks),
                    placer->compact ? "packed into the first of" : "spread over",
                    placer->core_count, plural(placer->core_count), placer->domain_count,
                    plural(placer->domain_count));
    if (asked > 1 && !placer->size.exact)
        note_reason(placement->notes, "placement",
                    "%u CPUs a task would take %u of the %u there are, so the tasks divide those",
                    asked, asked * tasks, cpus);
}

static void explain_idle_cores(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned idle = placer->core_count;
    struct set used = {0};
    struct set unused = {0};
    struct text list = {0};

    if (placement->task_count >= placer->core_count)
        return;
    for (const struct task *task = placement->tasks;
         task < placement->tasks + placement->task_count; task++) {
        for (unsigned core = task->cores.first; core < span_end(task->cores); core++)
            set_add(&used, core);
    }
    for (unsigned i = 0; i < placer->core_count; i++) {
        if (set_has(&used, placer->cores[i].core))
            idle--;
        else
            placement_cpu_set(placement, placer->cores[i].cpus, &unused);
    }
    if (!idle)
        return;
    text_add_set(&list, &unused);
    placement->notes->failed |= list.failed;
    note_reason(placement->notes, "placement", "%u core%s idle (CPU%s %s): %s", idle,
                idle == 1 ? " is" : "s are", plural(set_count(&unused)), text_string(&list),
                placer->size.need ? "the tasks' size needs no more"
                : placement->gpus ? "using more would take a task out of its cache or domain, or "
                                    "away from its GPU"
                                  : "using more would take a task out of its cache or domain");
    text_clear(&list);
}

/* Tasks that wait for each other all run at the pace of the slowest core. */
static void explain_kinds(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned slow = 0;

    for (unsigned i = 0; i < placer->core_count; i++)
        slow += placement->node->cores[placer->cores[i].core].kind == CORE_EFFICIENCY;
    if (slow && slow < placer->core_count)
        note_reason(placement->notes, "placement",
                    "%u of the %u cores %s for efficiency, and slower; cores=performance leaves "
                    "such cores out",
                    slow, placer->core_count, slow == 1 ? "is" : "are");
}

static int place_off(struct placer *placer)
{
    struct placement *placement = placer->placement;

    while (placer->placed < placement->task_count)
        place_next(placer, (struct span){0, placement->usable_cpus});
    note_reason(
        placement->notes, "placement", "the policy is off%s: tasks run as they were launched",
        policy_asks(placement->policy, WORD_LAYOUT) ? "" : " by default (auto turns it on)");
    return 0;
}

static int place(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;

    if (placement->policy->layout == LAYOUT_OFF)
        return place_off(placer);
    if (placement->keeps_cpus) {
        if (place_as_launched(placer, error) < 0)
            return -1;
        note_reason(placement->notes, "placement",
                    "the CPU binding given at launch stands, and the rest fits round it");
    } else {
        if (place_on_cpus(placer, error) < 0)
            return -1;
        explain_sharing(placer);
        explain_kinds(placer);
    }
    if (place_with_gpus(placer, error) < 0)
        return -1;
    count_threads(placer);
    if (placement->keeps_cpus)
        return 0;
    explain_idle_cores(placer);
    if (placement->policy->bind != LEVEL_CORE)
        widen(placer);
    return placer->numbered ? 0 : order_tasks(placement, error);
}

int place_tasks(const struct inputs *inputs, const struct placement_facts *facts,
                struct placement *placement, struct notes *notes, struct libbind_error **error)
{
    *placement = (struct placement){
        .node = inputs->node,
        .tasks = calloc(inputs->step->tasks, sizeof(struct task)),
        .task_count = inputs->step->tasks,
        .policy = inputs->policy,
        .step = inputs->step,
        .step_gpus = facts->gpus,
        .notes = notes,
    };
    if (!placement->tasks)
        return fail_memory(error);
    struct placer placer = {
        .placement = placement,
        .size = size_asked(placement),
        .compact = placement->policy->layout == LAYOUT_COMPACT,
    };

    placement->keeps_cpus = placement->step->keep_cpus || placement->step->doubt ||
                            placement->policy->layout == LAYOUT_SAFE ||
                            placement->policy->layout == LAYOUT_OFF;

    int status = pool_build(&placer, error) < 0 ? -1 : place(&placer, error);
    free(placer.cores);
    free(placer.stack);
    return status;
}

void placement_clear(struct placement *placement)
{
    free(placement->tasks);
    free(placement->cpus);
    free(placement->gpus);
}

void placement_cpu_set(const struct placement *placement, struct span cpus, struct set *set)
{
    for (unsigned i = cpus.first; i < span_end(cpus); i++)
        set_add(set, placement->node->cpus[placement->cpus[i]].os);
}
