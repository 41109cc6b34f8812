/* Which unit each task gets. */
#include "plan/fabric/budget.h"

#include "plan/devices/adapter-merits.h"

/* Every context takes its next-to-last endpoint before any takes its last, so that tasks spill to
 * another unit before they share more. */
struct limits {
    unsigned spare; /* the tasks that may still take a context's last endpoint */
    unsigned lower_ways;
};

static const struct slot *slot_of(const struct fabric_plan *fabric, unsigned supply)
{
    return &fabric->in.node->adapters[fabric->supplies[supply].adapter].slot;
}

static unsigned distance(const struct fabric_plan *fabric, unsigned task, unsigned supply)
{
    return node_distance(fabric->in.node, fabric->facts.placement->tasks[task].cores,
                         slot_of(fabric, supply)->cores);
}

static bool has_adapter(const struct adapter_plan *adapters, unsigned task, unsigned adapter)
{
    for (unsigned i = adapters->of_task[task].first; i < span_end(adapters->of_task[task]); i++)
        if (adapters->list[i] == adapter)
            return true;
    return false;
}

static bool needs_most_ways(const struct fabric_plan *fabric, const struct supply *supply,
                            const struct limits *limits)
{
    return supply->tasks >= supply_capacity(fabric, supply, limits->lower_ways);
}

static bool has_room(const struct fabric_plan *fabric, const struct supply *supply,
                     const struct limits *limits)
{
    return supply->tasks < supply_capacity(fabric, supply, fabric->ways) &&
           (limits->spare > 0 || !needs_most_ways(fabric, supply, limits));
}

/* Among all supplies, or with `limits` among those that have room. Ties go to the least used. */
static unsigned nearest_supply(const struct fabric_plan *fabric,
                               const struct adapter_plan *adapters, unsigned task,
                               const struct limits *limits)
{
    uint64_t best_cost = UINT64_MAX;
    unsigned best = 0;

    for (unsigned i = 0; fabric->supply_count > 1 && i < fabric->supply_count; i++) {
        const struct supply *supply = &fabric->supplies[i];

        if (limits && !has_room(fabric, supply, limits))
            continue;
        /* The adapters' stage has weighed the task's GPUs as well as its cores. */
        if (adapters->of_task[task].count == 1 && has_adapter(adapters, task, supply->adapter))
            return i;

        uint64_t cost =
            (uint64_t)distance(fabric, task, i) << 32 | (limits ? supply->tasks : supply->wanted);
        if (cost < best_cost) {
            best_cost = cost;
            best = i;
        }
    }
    return best;
}

/* Left alone, PSM2 takes a unit beside the CPU that a task happens to be on, and tries no other if
 * that is full. Only among units that are beside the same CPUs does it take turns. */
static bool could_run_out(const struct fabric_plan *fabric)
{
    unsigned nearest[MAX_UNITS] = {0}; /* for each supply, the tasks that have none nearer */

    if (fabric->supply_count == 1)
        return fabric->task_count > total_capacity(fabric, 1);
    for (unsigned task = 0; task < fabric->task_count; task++) {
        unsigned least = NONE;

        for (unsigned i = 0; i < fabric->supply_count; i++)
            least = least_of(least, distance(fabric, task, i));
        for (unsigned i = 0; i < fabric->supply_count; i++)
            nearest[i] += distance(fabric, task, i) == least;
    }
    for (unsigned i = 0; i < fabric->supply_count; i++) {
        struct span cores = slot_of(fabric, i)->cores;
        unsigned turns = 1;

        for (unsigned j = 0; j < fabric->supply_count; j++)
            turns += j != i && slot_of(fabric, j)->cores.first == cores.first &&
                     slot_of(fabric, j)->cores.count == cores.count;
        if (divide_up(nearest[i], turns) > supply_capacity(fabric, &fabric->supplies[i], 1))
            return true;
    }
    return false;
}

void supplies_prefer(struct fabric_plan *fabric, const struct adapter_plan *adapters)
{
    for (unsigned task = 0; task < fabric->task_count; task++) {
        fabric->tasks[task].supply = nearest_supply(fabric, adapters, task, NULL);
        fabric->supplies[fabric->tasks[task].supply].wanted++;
    }
    fabric->crowded = could_run_out(fabric);
}

static struct limits find_limits(const struct fabric_plan *fabric)
{
    unsigned lower_ways = fabric->ways - 1;

    if (fabric->fills_contexts || fabric->demand.most_contexts ||
        total_capacity(fabric, lower_ways) > fabric->task_count)
        lower_ways = 0;
    return (struct limits){fabric->task_count - total_capacity(fabric, lower_ways), lower_ways};
}

/* Whether another supply is as near to a task's cores, and to its GPU if it has one. */
static bool has_equal(const struct fabric_plan *fabric, unsigned task, unsigned supply)
{
    const struct libbind_node *node = fabric->in.node;
    const struct placement *placement = fabric->facts.placement;
    struct span gpus = placement->tasks[task].gpus;
    const struct slot *gpu = gpus.count ? &node->gpus[placement->gpus[gpus.first]].slot : NULL;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        if (i != supply && distance(fabric, task, i) == distance(fabric, task, supply) &&
            (!gpu || adapter_remoteness(node, gpu, slot_of(fabric, i)) ==
                         adapter_remoteness(node, gpu, slot_of(fabric, supply))))
            return true;
    return false;
}

static void assign(struct fabric_plan *fabric, struct adapter_plan *adapters, unsigned task,
                   unsigned index, struct limits *limits)
{
    struct supply *supply = &fabric->supplies[index];
    struct span *own = &adapters->of_task[task];

    limits->spare -= needs_most_ways(fabric, supply, limits);
    supply->tasks++;
    fabric->tasks[task].supply = index;
    /* Such a step has no claim, so the next would be sent to the same unit. */
    fabric->tasks[task].chooses =
        !fabric->declared && !fabric->crowded && has_equal(fabric, task, index);
    if (fabric->demand.any_unit || own->count == 0 || has_adapter(adapters, task, supply->adapter))
        return;
    /* A task that is beside some other kind of adapter keeps it, unless the step declares. */
    if (fabric->declared ||
        fabric->in.node->adapters[adapters->list[own->first]].kind == ADAPTER_OMNI_PATH)
        *own = (struct span){supply->adapter, 1};
}

/* In two passes, so that a task that spills takes no room from one that is at home. */
void supplies_assign(struct fabric_plan *fabric, struct adapter_plan *adapters)
{
    struct limits limits = find_limits(fabric);

    for (unsigned task = 0; task < fabric->task_count; task++) {
        unsigned nearest = fabric->tasks[task].supply;

        if (has_room(fabric, &fabric->supplies[nearest], &limits))
            assign(fabric, adapters, task, nearest, &limits);
        else
            fabric->tasks[task].supply = NONE;
    }
    for (unsigned task = 0; task < fabric->task_count; task++)
        if (fabric->tasks[task].supply == NONE)
            assign(fabric, adapters, task, nearest_supply(fabric, adapters, task, &limits),
                   &limits);
}
