/* Which unit each task gets. */
#include "plan/fabric/fabric.h"

/* Every context takes its next-to-last endpoint before any takes its last, so that tasks spill to
 * another unit before they share more. */
struct limits {
    unsigned spare; /* the tasks that may still go past their supply's floor */
    unsigned floor_size;
};

static unsigned adapter_of(const struct libbind_plan *plan, const struct supply *supply)
{
    return plan->node->units[supply->unit].adapter;
}

static bool task_has_adapter(const struct libbind_plan *plan, const struct task *task,
                             unsigned adapter)
{
    for (unsigned i = plan->adapters.of_task[task - plan->placement.tasks].first;
         i < span_end(plan->adapters.of_task[task - plan->placement.tasks]); i++)
        if (plan->adapters.list[i] == adapter)
            return true;
    return false;
}

static bool is_above_floor(const struct fabric_plan *fabric, const struct supply *supply,
                           const struct limits *limits)
{
    return supply->tasks >= supply_capacity(fabric, supply, limits->floor_size);
}

static bool has_room(const struct fabric_plan *fabric, const struct supply *supply,
                     const struct limits *limits)
{
    return supply->tasks < supply_capacity(fabric, supply, fabric->size) &&
           (limits->spare > 0 || !is_above_floor(fabric, supply, limits));
}

/* Among all supplies, or with `limits` among those that have room. Ties go to the least used. */
static unsigned nearest_supply(const struct libbind_plan *plan, const struct task *task,
                               const struct limits *limits)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned long long best_cost = -1;
    unsigned best = 0;

    for (unsigned i = 0; fabric->supply_count > 1 && i < fabric->supply_count; i++) {
        const struct supply *supply = &fabric->supplies[i];
        unsigned adapter = adapter_of(plan, supply);

        if (limits && !has_room(fabric, supply, limits))
            continue;
        /* The adapters' stage has weighed the task's GPUs as well as its cores. */
        if (plan->adapters.of_task[task - plan->placement.tasks].count == 1 &&
            task_has_adapter(plan, task, adapter))
            return i;

        unsigned long long distance =
            node_distance(plan->node, task->cores, plan->node->adapters[adapter].slot.cores);
        unsigned long long cost = distance << 32 | (limits ? supply->tasks : supply->wanted);
        if (cost < best_cost) {
            best_cost = cost;
            best = i;
        }
    }
    return best;
}

void seats_prefer(const struct libbind_plan *plan)
{
    struct fabric_plan *fabric = plan->fabric;

    for (unsigned task = 0; task < plan->placement.task_count; task++) {
        fabric->seats[task].supply = nearest_supply(plan, &plan->placement.tasks[task], NULL);
        fabric->supplies[fabric->seats[task].supply].wanted++;
    }
}

static struct limits find_limits(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned floor_size = fabric->size - 1;

    if (fabric->fills_groups || fabric->demand.most_groups ||
        total_capacity(fabric, floor_size) > plan->placement.task_count)
        floor_size = 0;
    return (struct limits){plan->placement.task_count - total_capacity(fabric, floor_size),
                           floor_size};
}

/* A task that is beside some other kind of adapter keeps it, unless the step declares. */
static void name_adapter(struct libbind_plan *plan, struct task *task, const struct supply *supply)
{
    if (plan->fabric->demand.any_unit ||
        plan->adapters.of_task[task - plan->placement.tasks].count == 0 ||
        task_has_adapter(plan, task, adapter_of(plan, supply)))
        return;
    if (plan->fabric->declared ||
        plan->node
                ->adapters[plan->adapters
                               .list[plan->adapters.of_task[task - plan->placement.tasks].first]]
                .kind == ADAPTER_OMNI_PATH)
        plan->adapters.of_task[task - plan->placement.tasks] =
            (struct span){adapter_of(plan, supply), 1};
}

static void take_seat(struct libbind_plan *plan, unsigned task, unsigned index,
                      struct limits *limits)
{
    struct fabric_plan *fabric = plan->fabric;
    struct supply *supply = &fabric->supplies[index];

    limits->spare -= is_above_floor(fabric, supply, limits);
    supply->tasks++;
    fabric->seats[task].supply = index;
    name_adapter(plan, &plan->placement.tasks[task], supply);
}

/* In two passes, so that a task that spills takes no seat from one that is at home. */
void seats_assign(struct libbind_plan *plan)
{
    struct fabric_plan *fabric = plan->fabric;
    struct limits limits = find_limits(plan);

    for (unsigned task = 0; task < plan->placement.task_count; task++) {
        unsigned nearest = fabric->seats[task].supply;

        if (has_room(fabric, &fabric->supplies[nearest], &limits))
            take_seat(plan, task, nearest, &limits);
        else
            fabric->seats[task].supply = NONE;
    }
    for (unsigned task = 0; task < plan->placement.task_count; task++)
        if (fabric->seats[task].supply == NONE)
            take_seat(plan, task, nearest_supply(plan, &plan->placement.tasks[task], &limits),
                      &limits);
}
