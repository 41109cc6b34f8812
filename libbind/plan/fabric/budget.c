/* How many endpoints go on a context. */
#include "plan/fabric/fabric.h"

static unsigned long long endpoints_needed(const struct libbind_plan *plan)
{
    return (unsigned long long)plan->placement.task_count * plan->fabric->demand.endpoints;
}

unsigned budget_largest_size(const struct fabric_plan *fabric)
{
    if (fabric->demand.obstacle)
        return 1;
    if (fabric->demand.group_size)
        return fabric->demand.group_size;
    return fabric->declared ? MAX_GROUP_SIZE : SAFE_GROUP_SIZE;
}

/* The step's cores' proportion of the contexts, or as many more as sharing safely needs. */
static unsigned find_allowance(const struct libbind_plan *plan)
{
    const struct libbind_node *node = plan->node;
    const struct fabric_plan *fabric = plan->fabric;
    unsigned long long contexts = 0;

    if (!fabric->declared || fabric->demand.obstacle || !node->contexts_known ||
        plan->placement.step_cores >= node->core_count)
        return 0;
    for (unsigned unit = 0; unit < node->unit_count; unit++)
        if (unit_is_active(node, unit))
            contexts += node->units[unit].contexts;
    if (fabric->supplies[0].unit == NONE)
        contexts = fabric->supplies[0].contexts;

    unsigned long long allowance = contexts * plan->placement.step_cores / node->core_count;
    unsigned long long fewest =
        divide_up(endpoints_needed(plan), least_of(budget_largest_size(fabric), SAFE_GROUP_SIZE));
    if (allowance < fewest)
        allowance = fewest;
    return allowance < endpoints_needed(plan) ? least_of((unsigned)allowance, MAX_TASKS) : 0;
}

/* Whether `a` would be less crowded than `b`, had each a context fewer. */
static bool is_less_crowded(const struct supply *a, const struct supply *b)
{
    unsigned long long left = (unsigned long long)a->wanted * (b->room - 1);
    unsigned long long right = (unsigned long long)b->wanted * (a->room - 1);

    return left == right ? a->wanted <= b->wanted : left < right;
}

/* Cuts the room down to the allowance, keeping most where the tasks are. */
static void keep_to_allowance(struct fabric_plan *fabric)
{
    unsigned long long room = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++) {
        struct supply *supply = &fabric->supplies[i];

        supply->room = least_of(supply->room, fabric->allowance);
        room += supply->room;
    }
    for (; room > fabric->allowance; room--) {
        struct supply *giver = &fabric->supplies[0];

        for (unsigned i = 1; i < fabric->supply_count; i++)
            if (fabric->supplies[i].room &&
                (!giver->room || is_less_crowded(&fabric->supplies[i], giver)))
                giver = &fabric->supplies[i];
        giver->room--;
    }
    for (unsigned i = 0; i < fabric->supply_count; i++)
        fabric->supplies[i].group_room =
            least_of(fabric->supplies[i].group_room, fabric->supplies[i].room);
}

/* The user's size rules out every other way of sharing. */
static unsigned capacity_at(const struct fabric_plan *fabric, unsigned size)
{
    bool allowed = size == 1 || !fabric->demand.group_size || size == fabric->demand.group_size;

    return allowed ? total_capacity(fabric, size) : 0;
}

static unsigned first_fitting_size(const struct libbind_plan *plan, unsigned smallest)
{
    unsigned largest = budget_largest_size(plan->fabric);

    for (unsigned size = least_of(smallest, largest); size <= largest; size++)
        if (capacity_at(plan->fabric, size) >= plan->placement.task_count)
            return size;
    return 0;
}

unsigned budget_most_tasks(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    unsigned largest = budget_largest_size(fabric);
    unsigned smallest = least_of(most_of(plan->policy.share, 1), largest);
    unsigned tasks = 0;

    if (fabric->runtime == &psm2_runtime && !fabric->demand.group_size)
        largest = least_of(largest, most_of(smallest, SAFE_GROUP_SIZE));
    for (unsigned size = smallest; size <= largest; size++)
        tasks = most_of(tasks, capacity_at(fabric, size));
    return tasks;
}

bool budget_settle(const struct libbind_plan *plan)
{
    struct fabric_plan *fabric = plan->fabric;
    const struct demand *demand = &fabric->demand;
    unsigned smallest = most_of(plan->policy.share, 1);

    fabric->size = first_fitting_size(plan, smallest);
    if (fabric->size == 0)
        return false;
    fabric->fills_groups = fabric->size > 1 && (smallest > 1 || demand->group_size);

    fabric->allowance = find_allowance(plan);
    if (fabric->allowance == 0)
        return true;

    unsigned size = (unsigned)divide_up(endpoints_needed(plan), fabric->allowance);
    size = most_of(size, fabric->size);
    if (demand->most_groups || demand->endpoints > 1) {
        /* Here a cut could leave room that no task can use. Full groups need none. */
        fabric->size = most_of(fabric->size, first_fitting_size(plan, size));
        fabric->fills_groups = fabric->size > 1;
    } else if (total_capacity(fabric, size) >= plan->placement.task_count) {
        keep_to_allowance(fabric);
        fabric->size = most_of(fabric->size, first_fitting_size(plan, smallest));
        fabric->fills_groups = fabric->fills_groups || demand->group_size;
    }
    return true;
}
