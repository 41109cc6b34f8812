/* The reasons that a plan gives for its tasks' GPUs. */
#include "place/gpu-placer.h"

void explain_gpus(const struct gpu_placer *gpus)
{
    struct libbind_plan *plan = gpus->placer->plan;
    unsigned count = plan->step_gpu_count;
    unsigned remote = 0;
    unsigned example = 0;

    for (unsigned task = plan->task_count; task-- > 0;) {
        const struct task *at = &plan->tasks[task];

        for (unsigned i = at->gpus.first; i < span_end(at->gpus); i++) {
            if (!span_meets(at->cores, plan->node->gpus[plan->gpus[i]].slot.cores)) {
                example = plan->gpus[i];
                remote++;
                break;
            }
        }
    }
    if (remote)
        plan_note(plan, LIBBIND_NOTE_REASON, "%u task%s a remote GPU, such as %s: %s", remote,
                  remote == 1 ? " has" : "s have", plan->node->gpus[example].slot.address,
                  plan->keeps_cpus ? "its CPUs were given at launch"
                                   : "the step has too few cores beside it");
    else if (task_mask_known(plan, &plan->tasks[0]))
        plan_note(plan, LIBBIND_NOTE_REASON, "every task runs beside its GPUs");
    if (gpus->holding == HOLD_FIXED)
        return;

    unsigned unused = gpus->holding == HOLD_OWN
                          ? count - plan->task_count * gpus->each - gpus->extra
                          : count % gpus->each;
    if (gpus->holding == HOLD_SHARED)
        plan_note(plan, LIBBIND_NOTE_REASON, "%u tasks share %u GPU%s", plan->task_count,
                  count - unused, plural(count - unused));
    if (unused)
        plan_note(plan, LIBBIND_NOTE_REASON, "gpu=%u leaves %u of %u GPUs unused", gpus->each,
                  unused, count);
}
