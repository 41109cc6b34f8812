#include "view.h"

static struct span near(const struct view *view, unsigned gpu)
{
    return view->node->gpus[gpu].slot.cores;
}

/* The share of the cores beside a GPU, when each GPU among them has `users` tasks. */
static unsigned share_beside(const struct view *view, unsigned gpu, const unsigned *users)
{
    unsigned tasks = 0;

    for (unsigned other = 0; other < view->node->gpu_count; other++)
        tasks += span_within(near(view, other), near(view, gpu)) ? users[other] : 0;
    return best_share(view, near(view, gpu), false, tasks);
}

static bool count_users(const struct view *view, unsigned *users)
{
    unsigned count = view->node->gpu_count;
    unsigned total = 0;

    for (const struct task *task = view->plan->placement.tasks;
         task < view->plan->placement.tasks + view->tasks; task++) {
        if (!task->gpus.count || (task->gpus.count - 1) * view->tasks >= count ||
            (task->gpus.count + 1) * view->tasks <= count)
            return false;
        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++, total++)
            users[view->plan->placement.gpus[i]]++;
    }
    for (unsigned gpu = 0; gpu < count; gpu++) {
        if (!users[gpu] || users[gpu] - view->tasks / count > 1)
            return false;
    }
    return total == (count > view->tasks ? count : view->tasks);
}

/* Whether a task that has a remote GPU is beside another task's remote one. */
static bool could_trade(const struct view *view)
{
    const struct libbind_plan *plan = view->plan;
    unsigned remote_gpus = 0;
    unsigned beside_remote_tasks = 0;

    for (const struct task *task = plan->placement.tasks;
         task < plan->placement.tasks + view->tasks; task++) {
        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++) {
            if (reaches(view, task, near(view, plan->placement.gpus[i])))
                continue;
            remote_gpus |= 1U << plan->placement.gpus[i];
            for (unsigned gpu = 0; gpu < view->node->gpu_count; gpu++)
                beside_remote_tasks |= (unsigned)reaches(view, task, near(view, gpu)) << gpu;
        }
    }
    return remote_gpus & beside_remote_tasks;
}

const char *broken_by_gpus(const struct view *view)
{
    const struct libbind_plan *plan = view->plan;
    unsigned count = view->node->gpu_count;
    unsigned owed = owed_share(view);
    unsigned users[MOST_GPUS] = {0};
    unsigned most[MOST_GPUS];
    unsigned shares[MOST_GPUS];
    bool room = view->tasks >= count;
    unsigned with_gpus = NONE;

    if (!count_users(view, users))
        return "gpu-even";
    for (unsigned gpu = 0; gpu < count; gpu++)
        most[gpu] = (view->tasks + count - 1) / count;
    for (unsigned gpu = 0; gpu < count; gpu++) {
        room &= 2 * share_beside(view, gpu, most) >= (owed ? owed : 1);
        shares[gpu] = share_beside(view, gpu, users);
    }
    for (const struct task *task = plan->placement.tasks;
         task < plan->placement.tasks + view->tasks; task++) {
        unsigned sum = 0;

        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++)
            sum += shares[plan->placement.gpus[i]];
        with_gpus = least_of(with_gpus, sum);
        if (room && !span_within(task->cores, near(view, plan->placement.gpus[task->gpus.first])))
            return "gpu-near";
    }
    if (view->smallest < owed && (2 * view->smallest < owed || view->smallest < with_gpus))
        return "fair";
    return could_trade(view) ? "gpu-match" : NULL;
}
