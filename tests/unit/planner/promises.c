#include "promises.h"

#include "plan/plan.h"
#include "view.h"

enum {
    MOST_SEARCHED = 6 /* domains, and twice as many tasks, for the exhaustive search */
};

static bool is_balanced(const struct view *view)
{
    unsigned total = 0;

    for (unsigned i = 0; i < view->node->cpu_count; i++) {
        if (is_the_steps(view->plan, i) && view->cpu_load[i] - view->tasks / view->cpus > 1)
            return false;
        total += view->cpu_load[i];
    }
    return total == view->tasks;
}

static bool is_exclusive(const struct view *view)
{
    unsigned fullest = 0;
    unsigned emptiest_with_room = NONE - 1;

    for (unsigned i = 0; i < view->node->cpu_count; i++) {
        unsigned core = view->node->cpus[i].core;

        if (view->cpu_load[i] > 1)
            return false;
        if (view->core_load[core] > fullest)
            fullest = view->core_load[core];
        if (view->core_load[core] < view->threads[core])
            emptiest_with_room = least_of(emptiest_with_room, view->core_load[core]);
    }
    return fullest <= (view->tasks <= view->cores ? 1 : emptiest_with_room + 1);
}

/* A mask holds every CPU that the step has from its first core to its last. */
static bool is_together(const struct view *view, const struct task *task)
{
    unsigned cpus = 0;

    for (unsigned core = task->cores.first; core < span_end(task->cores); core++)
        cpus += view->threads[core];
    return cpus == task->cpus.count;
}

/* Tries every way to put the tasks into domains, for one with a larger smallest share or with an
 * emptier fullest domain. */
static const char *beaten_by_search(const struct view *view)
{
    unsigned count = view->node->domain_count;
    unsigned load[MOST_DOMAINS + 1] = {0};
    double fullest = 0;

    for (unsigned i = 0; i < count; i++) {
        if (view->domain_load[i] > fullest * view->domain_size[i])
            fullest = (double)view->domain_load[i] / view->domain_size[i];
    }
    for (unsigned total = 0; !load[count];) {
        unsigned share = NONE;
        bool emptier = view->tasks >= view->domains;

        for (unsigned i = 0; total == view->tasks && i < count; i++) {
            share = load[i] ? least_of(share, view->domain_size[i] / load[i]) : share;
            emptier &= !load[i] || (double)load[i] / view->domain_size[i] < fullest - 1e-9;
        }
        if (total == view->tasks && (share > view->smallest || emptier))
            return emptier ? "spread" : "fair";

        unsigned digit = 0;
        for (; digit < count && (total == view->tasks || load[digit] == view->domain_size[digit]);
             digit++) {
            total -= load[digit];
            load[digit] = 0;
        }
        load[digit]++;
        total++;
    }
    return NULL;
}

/* No task could move from the fullest domain to one that would then still be emptier. */
static bool is_spread(const struct view *view)
{
    unsigned depth = 0;
    unsigned floors[MOST_DOMAINS] = {0};
    unsigned ceilings[MOST_DOMAINS] = {0};

    for (unsigned i = 0; i < view->node->core_count; i++)
        depth = view->core_load[i] > depth ? view->core_load[i] : depth;
    for (unsigned i = 0; i < view->node->core_count; i++) {
        unsigned threads = view->threads[i];
        unsigned each = view->tasks / view->cpus;

        floors[view->node->cores[i].domain] += each ? each * threads : least_of(depth - 1, threads);
        ceilings[view->node->cores[i].domain] +=
            each ? (each + 1) * threads : least_of(depth, threads);
    }
    for (unsigned from = 0; from < MOST_DOMAINS; from++) {
        for (unsigned to = 0; view->domain_load[from] > floors[from] && to < MOST_DOMAINS; to++) {
            if (view->domain_load[to] < ceilings[to] &&
                (view->domain_load[to] + 1) * view->domain_size[from] <
                    view->domain_load[from] * view->domain_size[to])
                return false;
        }
    }
    return true;
}

/* Where the packages are alike and so are their domains, they have nearly the same tasks. */
static bool has_even_packages(const struct view *view)
{
    const struct libbind_node *node = view->node;
    unsigned loads[MOST_DOMAINS] = {0};

    for (const struct core *core = node->cores; core < node->cores + node->core_count; core++) {
        if (view->domain_size[core->domain] != view->domain_size[0] ||
            view->threads[core - node->cores] != view->threads[0] ||
            core->package != core->domain * node->package_count / node->domain_count ||
            node->domain_count % node->package_count)
            return true;
        if (core == node->cores || core->domain != core[-1].domain)
            loads[core->package] += view->domain_load[core->domain];
    }
    for (unsigned i = 0; i < node->package_count; i++) {
        if (loads[i] - view->tasks / node->package_count > 1)
            return false;
    }
    return true;
}

static bool is_aligned(const struct view *view, const struct task *task)
{
    const struct core *first = &view->node->cores[task->cores.first];
    struct span domain = {task->cores.first, 0};

    if (first->l3 == view->node->cores[span_end(task->cores) - 1].l3)
        return true;
    while (domain.first && view->node->cores[domain.first - 1].domain == first->domain)
        domain.first--;
    while (span_end(domain) < view->node->core_count &&
           view->node->cores[span_end(domain)].domain == first->domain)
        domain.count++;
    return best_share(view, domain, true, view->domain_load[first->domain]) < owed_share(view);
}

static bool has_right_memory(const struct view *view, const struct task *task)
{
    struct set nodes = {0};
    unsigned local = 0;
    unsigned local_given = 0;
    unsigned ordinary_given = 0;

    memory_nodes(view->plan->memory, task->cpus, NULL, &nodes);
    for (unsigned i = 0; i < view->node->memory_count; i++) {
        const struct memory *memory = &view->node->memories[i];
        bool is_local = memory->kind == MEMORY_ORDINARY && reaches(view, task, memory->cores);

        local += is_local;
        local_given += is_local && set_has(&nodes, memory->os);
        ordinary_given += memory->kind == MEMORY_ORDINARY && set_has(&nodes, memory->os);
    }
    return ordinary_given && ordinary_given == set_count(&nodes) &&
           (!local || (local == local_given && local == ordinary_given));
}

static const char *broken_by_task(const struct view *view, const struct task *task)
{
    const struct core *cores = view->node->cores;
    bool many = view->tasks >= view->domains;

    if (task->threads != view->smallest)
        return "threads";
    if (many && cores[task->cores.first].domain != cores[span_end(task->cores) - 1].domain)
        return "local";
    if (view->tasks <= view->cores && !is_together(view, task))
        return "together";
    if (!has_right_memory(view, task))
        return "memory";
    return many && !view->plan->placement.gpus && !is_aligned(view, task) ? "aligned" : NULL;
}

const char *broken_promise(const struct libbind_plan *plan)
{
    struct view view;
    const char *broken = NULL;

    if (!survey(&view, plan))
        return "valid";
    if (view.tasks > view.cpus ? !is_balanced(&view) : !is_exclusive(&view))
        return view.tasks > view.cpus ? "balanced" : "exclusive";
    for (unsigned i = 0; !broken && i < view.tasks; i++)
        broken = broken_by_task(&view, &plan->placement.tasks[i]);
    if (broken)
        return broken;
    if (plan->policy.gpu == GPU_SPLIT && view.node->gpu_count)
        return broken_by_gpus(&view);
    if (view.smallest < owed_share(&view))
        return "fair";
    if (view.tasks >= view.domains && !is_spread(&view))
        return "spread";
    if (view.tasks >= view.domains && !has_even_packages(&view))
        return "even";
    if (view.node->domain_count > MOST_SEARCHED ||
        view.tasks > least_of(2 * MOST_SEARCHED, view.cores))
        return NULL;
    return beaten_by_search(&view);
}
