/* The reasons that a plan gives for the masks that it chose. */
#include "plan/cpus/placer.h"

/* Tasks that wait for each other all run at the pace of the slowest core. */
static void explain_kinds(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned slow = 0;

    for (unsigned i = 0; i < placer->core_count; i++)
        slow += placement->node->cores[placer->cores[i].core].kind == CORE_EFFICIENCY;
    if (slow && slow < placer->core_count)
        note_reason(placer->notes, "placement",
                    "%u of the %u cores %s for efficiency, and slower; cores=performance leaves "
                    "such cores out",
                    slow, placer->core_count, slow == 1 ? "is" : "are");
}

void explain_masks(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned tasks = placement->task_count;
    unsigned cpus = placement->usable_cpus;
    unsigned asked = placer->threads ? 0 : placer->step->cpus_per_task;

    if (tasks > cpus && tasks % cpus)
        note_reason(placer->notes, "placement", "%u tasks outnumber %u CPUs: %u or %u share each",
                    tasks, cpus, tasks / cpus, tasks / cpus + 1);
    else if (tasks > cpus)
        note_reason(placer->notes, "placement", "%u tasks outnumber %u CPU%s: %u share each", tasks,
                    cpus, plural(cpus), tasks / cpus);
    else if (tasks > placer->core_count)
        note_reason(placer->notes, "placement",
                    "%u tasks outnumber %u core%s: they share cores, but no hardware thread", tasks,
                    placer->core_count, plural(placer->core_count));
    else
        note_reason(placer->notes, "placement", "%u task%s %s %u core%s in %u memory domain%s",
                    tasks, plural(tasks),
                    placer->compact ? "packed into the first of" : "spread over",
                    placer->core_count, plural(placer->core_count), placer->domain_count,
                    plural(placer->domain_count));
    if (asked > 1 && !placer->need.exact)
        note_reason(placer->notes, "placement",
                    "%u CPUs a task would take %u of the %u there are, so the tasks divide those",
                    asked, asked * tasks, cpus);
    explain_kinds(placer);
}

void explain_idle_cores(const struct placer *placer)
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
    note_reason(placer->notes, "placement", "%u core%s idle (CPU%s %s): %s", idle,
                idle == 1 ? " is" : "s are", plural(set_count(&unused)), text_string(&list),
                placer->need.count && !placer->need.stretches ? "the tasks' size needs no more"
                : placement->gpus ? "using more would take a task out of its cache or domain, or "
                                    "away from its GPU"
                                  : "using more would take a task out of its cache or domain");
    text_drop(&list, &placer->notes->failed);
}
