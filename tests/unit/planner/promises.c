#include "promises.h"

#include "memory.h"
#include "random_node.h"

enum {
    MOST_SEARCHED = 6 /* domains, and twice as many tasks, for the exhaustive search */
};

/* The node as the step has it, and the plan's load on it. */
struct view {
    const struct libbind_plan *plan;
    const struct libbind_node *node;
    unsigned tasks;
    unsigned threads[MOST_CORES]; /* the step's CPUs on each core */
    unsigned cores;
    unsigned cpus;
    unsigned domain_size[MOST_DOMAINS];
    unsigned domains;
    unsigned core_load[MOST_CORES];
    unsigned cpu_load[MOST_CPUS];
    unsigned domain_load[MOST_DOMAINS];
    unsigned smallest; /* the cores in the smallest mask */
};

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static bool is_the_steps(const struct libbind_plan *plan, unsigned cpu)
{
    return !plan->step->has_cpus || set_has(&plan->step->cpus, plan->node->cpus[cpu].os);
}

static const struct core *core_at(const struct libbind_plan *plan, unsigned entry)
{
    return &plan->node->cores[plan->node->cpus[plan->cpus[entry]].core];
}

static void add_load(struct view *view, struct span cpus)
{
    const struct core *last = NULL;
    unsigned cores = 0;

    for (unsigned i = cpus.first; i < span_end(cpus); i++) {
        const struct core *core = core_at(view->plan, i);

        view->cpu_load[view->plan->cpus[i]]++;
        view->core_load[core - view->node->cores] += core != last;
        cores += core != last;
        last = core;
    }
    view->domain_load[core_at(view->plan, cpus.first)->domain]++;
    view->smallest = least(view->smallest, cores);
}

/* Returns whether every task has CPUs, all of them the step's. */
static bool survey(struct view *view, const struct libbind_plan *plan)
{
    const struct libbind_node *node = plan->node;

    *view = (struct view){.plan = plan, .node = node, .tasks = plan->task_count, .smallest = NONE};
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
    for (const struct task *task = plan->tasks; task < plan->tasks + view->tasks; task++) {
        for (unsigned i = task->cpus.first; i < span_end(task->cpus); i++) {
            if (i >= plan->usable_cpus || !is_the_steps(plan, plan->cpus[i]))
                return false;
        }
        if (!task->own_cpus.count || !span_within(task->own_cpus, task->cpus))
            return false;
        add_load(view, task->own_cpus);
    }
    return true;
}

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
            emptiest_with_room = least(emptiest_with_room, view->core_load[core]);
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

/* The most cores that `tasks` tasks can each have among `near`, inside a domain or a cache. */
static unsigned best_share(const struct view *view, struct span near, bool in_caches,
                           unsigned tasks)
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

static unsigned owed_share(const struct view *view)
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
            share = load[i] ? least(share, view->domain_size[i] / load[i]) : share;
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

        floors[view->node->cores[i].domain] += each ? each * threads : least(depth - 1, threads);
        ceilings[view->node->cores[i].domain] +=
            each ? (each + 1) * threads : least(depth, threads);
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

static bool reaches(const struct view *view, const struct task *task, struct span cores)
{
    for (unsigned core = task->cores.first; core < span_end(task->cores); core++) {
        if (view->threads[core] && span_holds(cores, core))
            return true;
    }
    return false;
}

static bool has_right_memory(const struct view *view, const struct task *task)
{
    struct set nodes = {0};
    unsigned local = 0;
    unsigned local_given = 0;
    unsigned ordinary_given = 0;

    memory_nodes(view->plan, task->cpus, NULL, &nodes);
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

    for (const struct task *task = view->plan->tasks; task < view->plan->tasks + view->tasks;
         task++) {
        if (!task->gpus.count || (task->gpus.count - 1) * view->tasks >= count ||
            (task->gpus.count + 1) * view->tasks <= count)
            return false;
        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++, total++)
            users[view->plan->gpus[i]]++;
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

    for (const struct task *task = plan->tasks; task < plan->tasks + view->tasks; task++) {
        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++) {
            if (reaches(view, task, near(view, plan->gpus[i])))
                continue;
            remote_gpus |= 1U << plan->gpus[i];
            for (unsigned gpu = 0; gpu < view->node->gpu_count; gpu++)
                beside_remote_tasks |= (unsigned)reaches(view, task, near(view, gpu)) << gpu;
        }
    }
    return remote_gpus & beside_remote_tasks;
}

static const char *broken_by_gpus(const struct view *view)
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
    for (const struct task *task = plan->tasks; task < plan->tasks + view->tasks; task++) {
        unsigned sum = 0;

        for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++)
            sum += shares[plan->gpus[i]];
        with_gpus = least(with_gpus, sum);
        if (room && !span_within(task->cores, near(view, plan->gpus[task->gpus.first])))
            return "gpu-near";
    }
    if (view->smallest < owed && (2 * view->smallest < owed || view->smallest < with_gpus))
        return "fair";
    return could_trade(view) ? "gpu-match" : NULL;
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
    return many && !view->plan->gpus && !is_aligned(view, task) ? "aligned" : NULL;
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
        broken = broken_by_task(&view, &plan->tasks[i]);
    if (broken)
        return broken;
    if (plan->policy.gpu == GPU_SPLIT && view.node->gpu_count)
        return broken_by_gpus(&view);
    if (view.smallest < owed_share(&view))
        return "fair";
    if (view.tasks >= view.domains && !is_spread(&view))
        return "spread";
    if (view.node->domain_count > MOST_SEARCHED ||
        view.tasks > least(2 * MOST_SEARCHED, view.cores))
        return NULL;
    return beaten_by_search(&view);
}

static bool has_its_size(const struct libbind_plan *plan, const struct task *task)
{
    unsigned asked = plan->step->cpus_per_task;

    if (plan->policy.threads)
        return task->threads == plan->policy.threads && task->own_cpus.count >= task->threads;
    if (asked && asked * plan->task_count <= plan->usable_cpus)
        return task->threads == asked && task->own_cpus.count == asked;
    return task->threads > 0;
}

static bool has_its_gpus(const struct libbind_plan *plan, unsigned task)
{
    struct span gpus = plan->tasks[task].gpus;

    for (unsigned i = gpus.first + 1; i < span_end(gpus); i++) {
        if (plan->gpus[i - 1] >= plan->gpus[i])
            return false;
    }
    if (!plan->node->gpu_count || plan->policy.gpu == GPU_OFF)
        return !gpus.count;
    if (plan->policy.gpu == GPU_ALL)
        return gpus.count == 1 && plan->gpus[gpus.first] == task % plan->node->gpu_count;
    return plan->policy.gpu != GPU_COUNT || gpus.count == plan->policy.gpus_per_task;
}

const char *broken_rule(const struct libbind_plan *plan)
{
    struct view view;

    if (!survey(&view, plan))
        return "valid";
    for (unsigned i = 0; i < plan->usable_cpus; i++) {
        unsigned load = view.cpu_load[plan->cpus[i]];

        if (view.tasks <= plan->usable_cpus ? load > 1 : load - view.tasks / plan->usable_cpus > 1)
            return "exclusive or balanced";
        if (policy_gives(&plan->policy, WORD_CPUS) &&
            !set_has(&plan->policy.cpus, plan->node->cpus[plan->cpus[i]].os))
            return "cpus=";
    }
    for (unsigned i = 0; i < view.tasks; i++) {
        if (!has_its_size(plan, &plan->tasks[i]))
            return "size";
        if (!has_its_gpus(plan, i))
            return "gpu=";
    }
    return NULL;
}
