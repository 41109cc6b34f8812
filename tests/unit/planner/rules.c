#include "promises.h"

#include "view.h"

static bool has_its_size(const struct libbind_plan *plan, unsigned number)
{
    const struct task *task = &plan->placement.tasks[number];
    unsigned asked = plan->step->cpus_per_task;

    if (plan->policy.threads)
        return task->threads == task_number(&plan->policy.task_threads, number) &&
               task->own_cpus.count - task->spare_cpus >= task->threads;
    if (plan->policy.spare)
        return task->threads > 0 && task->spare_cpus > 0;
    if (asked && asked * plan->placement.task_count <= plan->placement.usable_cpus)
        return task->threads == asked && task->own_cpus.count == asked;
    return task->threads > 0;
}

static bool has_its_gpus(const struct libbind_plan *plan, unsigned task)
{
    struct span gpus = plan->placement.tasks[task].gpus;

    for (unsigned i = gpus.first + 1; i < span_end(gpus); i++) {
        if (plan->placement.gpus[i - 1] >= plan->placement.gpus[i])
            return false;
    }
    if (!plan->node->gpu_count || plan->policy.gpu == GPU_OFF)
        return !gpus.count;
    if (plan->policy.gpu == GPU_ALL)
        return gpus.count == 1 && plan->placement.gpus[gpus.first] == task % plan->node->gpu_count;
    return plan->policy.gpu != GPU_COUNT ||
           gpus.count == task_number(&plan->policy.task_gpus, task);
}

const char *broken_rule(const struct libbind_plan *plan)
{
    struct view view;

    if (!survey(&view, plan))
        return "valid";
    for (unsigned i = 0; i < plan->placement.usable_cpus; i++) {
        unsigned load = view.cpu_load[plan->placement.cpus[i]];

        if (view.tasks <= plan->placement.usable_cpus
                ? load > 1
                : load - view.tasks / plan->placement.usable_cpus > 1)
            return "exclusive or balanced";
        if (policy_gives(&plan->policy, WORD_CPUS) &&
            !set_has(&plan->policy.cpus, plan->node->cpus[plan->placement.cpus[i]].os))
            return "cpus=";
    }
    for (unsigned i = 0; i < view.tasks; i++) {
        if (!has_its_size(plan, i))
            return "size";
        if (!has_its_gpus(plan, i))
            return "gpu=";
    }
    return NULL;
}
