/* The reasons that a plan gives for its tasks' GPUs. */
#include "plan/cpus/gpu-placer.h"

static bool shares_domain(const struct libbind_node *node, struct span task, struct span gpu)
{
    return gpu.count && (node->cores[task.first].domain == node->cores[gpu.first].domain ||
                         node->cores[span_end(task) - 1].domain == node->cores[gpu.first].domain);
}

static const char *why_remote(const struct gpu_placer *gpus, const struct task *task, unsigned gpu)
{
    const struct pool_gpu *entry = gpus->list;

    while (entry->gpu != gpu)
        entry++;
    if (gpus->placer->placement->keeps_cpus)
        return "the CPUs were given at launch";
    if (!entry->near.count)
        return "the step has no cores beside it";
    if (task->gpus.count > 1)
        return "a task's GPUs lie further apart than its cores reach";
    return "the cores beside it are too few for its tasks";
}

/* A GPU is remote only outside the task's domains, even where it hangs under another cache. */
static void explain_nearness(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    const struct task *example = NULL;
    unsigned example_gpu = 0;
    unsigned remote = 0;
    bool beside = true;

    for (unsigned task = gpus->all_beside ? 0 : placement->task_count; task-- > 0;) {
        const struct task *at = &placement->tasks[task];

        for (unsigned i = at->gpus.first; example != at && i < span_end(at->gpus); i++) {
            struct span local = placement->node->gpus[placement->gpus[i]].slot.cores;

            if (span_meets(at->cores, local))
                continue;
            beside = false;
            if (shares_domain(placement->node, at->cores, local))
                continue;
            example = at;
            example_gpu = placement->gpus[i];
            remote++;
        }
    }
    if (example)
        note_reason(gpus->placer->notes, "gpu-nearness", "%u task%s a remote GPU, such as %s: %s",
                    remote, remote == 1 ? " has" : "s have",
                    placement->node->gpus[example_gpu].slot.address,
                    why_remote(gpus, example, example_gpu));
    else if (task_mask_known(placement, &placement->tasks[0]) &&
             !gpus->placer->step_gpus->cards_unknown)
        note_reason(gpus->placer->notes, "gpu-nearness", "every task runs %s its GPUs",
                    beside ? "beside" : "in the memory domain of");
}

void explain_gpus(const struct gpu_placer *gpus)
{
    struct placement *placement = gpus->placer->placement;
    unsigned count = gpus->placer->step_gpus->count;

    explain_nearness(gpus);
    if (gpus->holding == HOLD_FIXED && gpus->placer->policy->order == ORDER_CYCLIC &&
        !placement->keeps_cpus)
        note_reason(gpus->placer->notes, "gpu-nearness",
                    "order=cyclic has no effect, since each task's number decides its GPU");
    if (gpus->holding == HOLD_FIXED)
        return;

    unsigned unused = gpus->holding == HOLD_OWN ? count - gpus->tasks * gpus->each - gpus->extra
                                                : count % gpus->each;
    if (gpus->holding == HOLD_SHARED)
        note_reason(gpus->placer->notes, "gpu-nearness", "%u tasks share %u GPU%s", gpus->tasks,
                    count - unused, plural(count - unused));
    if (unused)
        note_reason(gpus->placer->notes, "gpu-nearness", "gpu=%u leaves %u of %u GPUs unused",
                    gpus->each, unused, count);
}
