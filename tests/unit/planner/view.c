#include "view.h"

bool is_the_steps(const struct libbind_plan *plan, unsigned cpu)
{
    return !plan->step->has_cpus || set_has(&plan->step->cpus, plan->node->cpus[cpu].os);
}

static const struct core *core_at(const struct libbind_plan *plan, unsigned entry)
{
    return &plan->node->cores[plan->node->cpus[plan->placement.cpus[entry]].core];
}

static void add_load(struct view *view, struct span cpus)
{
    const struct core *last = NULL;
    unsigned cores = 0;

    for (unsigned i = cpus.first; i < span_end(cpus); i++) {
        const struct core *core = core_at(view->plan, i);

        view->cpu_load[view->plan->placement.cpus[i]]++;
        view->core_load[core - view->node->cores] += core != last;
        cores += core != last;
        last = core;
    }
    view->domain_load[core_at(view->plan, cpus.first)->domain]++;
    view->smallest = least_of(view->smallest, cores);
}

bool survey(struct view *view, const struct libbind_plan *plan)
{
    const struct libbind_node *node = plan->node;

    *view = (struct view){
        .plan = plan, .node = node, .tasks = plan->placement.task_count, .smallest = NONE};
    for (unsigned i = 0; i < node->cpu_count; i++) {
        unsigned core = node->cpus[i].core;

        if (!is_the_steps(plan, i))
            continue;
        view->cpus++;
        if (view->threads[core]++)
            continue;
        view->cores++;
        view->domains += !view->domain_size[node->cores[core].domain]++;
    }
    for (const struct task *task = plan->placement.tasks;
         task < plan->placement.tasks + view->tasks; task++) {
        for (unsigned i = task->cpus.first; i < span_end(task->cpus); i++) {
            if (i >= plan->placement.usable_cpus || !is_the_steps(plan, plan->placement.cpus[i]))
                return false;
        }
        if (!task->own_cpus.count || !span_within(task->own_cpus, task->cpus))
            return false;
        add_load(view, task->own_cpus);
    }
    return true;
}

unsigned best_share(const struct view *view, struct span near, bool in_caches, unsigned tasks)
{
    unsigned sizes[MOST_CORES] = {0};

    for (unsigned i = near.first; i < span_end(near); i++) {
        const struct core *core = &view->node->cores[i];
        sizes[in_caches && core->l3 != NONE ? core->l3 : core->domain] += view->threads[i] != 0;
    }
    for (unsigned share = 1;; share++) {
        unsigned fitting = 0;

        for (unsigned i = 0; i < view->node->core_count; i++)
            fitting += sizes[i] / share;
        if (fitting < tasks)
            return share - 1;
    }
}

unsigned owed_share(const struct view *view)
{
    unsigned within =
        best_share(view, (struct span){0, view->node->core_count}, false, view->tasks);
    unsigned whole = 0;
    unsigned wanted = view->tasks ? view->domains / view->tasks : 0;

    for (unsigned size = 1; wanted; size++) {
        for (unsigned i = 0; wanted && i < MOST_DOMAINS; i++) {
            whole += view->domain_size[i] == size ? size : 0;
            wanted -= view->domain_size[i] == size;
        }
    }
    return within > whole ? within : whole;
}

bool reaches(const struct view *view, const struct task *task, struct span cores)
{
    for (unsigned core = task->cores.first; core < span_end(task->cores); core++) {
        if (view->threads[core] && span_holds(cores, core))
            return true;
    }
    return false;
}
