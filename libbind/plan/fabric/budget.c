/* How many endpoints go on a context. */
#include "plan/fabric/budget.h"

static unsigned long long endpoints_needed(const struct fabric_plan *fabric)
{
    return (unsigned long long)fabric->task_count * fabric->demand.endpoints;
}

unsigned budget_most_ways(const struct fabric_plan *fabric)
{
    if (fabric->demand.obstacle)
        return 1;
    if (fabric->demand.ways)
        return fabric->demand.ways;
    return fabric->declared ? MAX_WAYS : FAIR_WAYS;
}

/* Returns the contexts that a declared step's part of the cores entitles it to, or NONE. */
static unsigned find_proportion(const struct fabric_plan *fabric)
{
    const struct libbind_node *node = fabric->in.node;
    unsigned cores = fabric->facts.placement->step_cores;
    unsigned long long contexts = 0;

    if (!fabric->declared || !node->contexts_known || cores >= node->core_count)
        return NONE;
    for (unsigned unit = 0; unit < node->unit_count; unit++)
        if (unit_is_active(node, unit))
            contexts += node->units[unit].contexts;
    if (fabric->supplies[0].unit == NONE)
        contexts = fabric->supplies[0].contexts;
    return (unsigned)(contexts * cores / node->core_count);
}

/* That proportion, or as many more as the step needs when it shares FAIR_WAYS ways. */
static unsigned find_allowance(const struct fabric_plan *fabric)
{
    unsigned long long allowance = find_proportion(fabric);
    unsigned long long fewest =
        divide_up(endpoints_needed(fabric), least_of(budget_most_ways(fabric), FAIR_WAYS));

    if (allowance < fewest)
        allowance = fewest;
    return allowance < endpoints_needed(fabric) ? least_of((unsigned)allowance, MAX_TASKS) : 0;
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
}

/* The user's number of ways rules out every other way of sharing. */
static unsigned capacity_at(const struct fabric_plan *fabric, unsigned ways)
{
    bool allowed = ways == 1 || !fabric->demand.ways || ways == fabric->demand.ways;

    return allowed ? total_capacity(fabric, ways) : 0;
}

static unsigned fewest_ways(const struct fabric_plan *fabric, unsigned smallest)
{
    unsigned largest = budget_most_ways(fabric);

    for (unsigned ways = least_of(smallest, largest); ways <= largest; ways++)
        if (capacity_at(fabric, ways) >= fabric->task_count)
            return ways;
    return 0;
}

unsigned budget_most_tasks(const struct fabric_plan *fabric)
{
    unsigned largest = budget_most_ways(fabric);
    unsigned smallest = least_of(most_of(fabric->in.policy->share, 1), largest);
    unsigned tasks = 0;

    if (!fabric->demand.ways)
        largest = least_of(largest, most_of(smallest, fabric->provider->safe_ways));
    for (unsigned ways = smallest; ways <= largest; ways++)
        tasks = most_of(tasks, capacity_at(fabric, ways));
    return tasks;
}

bool budget_settle(struct fabric_plan *fabric)
{
    const struct demand *demand = &fabric->demand;
    unsigned smallest = most_of(fabric->in.policy->share, 1);

    fabric->ways = fewest_ways(fabric, smallest);
    if (fabric->ways == 0)
        return false;
    fabric->fills_contexts = fabric->ways > 1 && (smallest > 1 || demand->ways);

    fabric->allowance = find_allowance(fabric);
    if (fabric->allowance == 0)
        return true;

    unsigned ways = (unsigned)divide_up(endpoints_needed(fabric), fabric->allowance);
    ways = most_of(ways, fabric->ways);
    if (demand->most_contexts || demand->endpoints > 1) {
        /* Here a cut could leave room that no task can use. Full contexts need none. */
        fabric->ways = most_of(fabric->ways, fewest_ways(fabric, ways));
        fabric->fills_contexts = fabric->ways > 1;
    } else if (total_capacity(fabric, ways) >= fabric->task_count) {
        keep_to_allowance(fabric);
        fabric->ways = most_of(fabric->ways, fewest_ways(fabric, smallest));
        fabric->fills_contexts = fabric->fills_contexts || demand->ways;
    }
    return true;
}

/* A step's nodes must agree: Open MPI aborts at a window if only some have its ofi BTL. So beyond
 * what would fail here in any case, the answer for several nodes rests on what they all know. A
 * declared step may have another's claim beside it on any of them. */
bool budget_has_second_context(const struct fabric_plan *fabric)
{
    const struct libbind_step *step = fabric->in.step;
    unsigned long long each = fabric->demand.endpoints + 1ULL;
    unsigned long long contexts = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++) {
        if (fabric->supplies[i].tasks * each > fabric->supplies[i].room)
            return false;
        contexts += fabric->supplies[i].contexts;
    }
    if (fabric->ways > 1 || step->most_tasks * each > contexts)
        return false;
    if (step->nodes > 1)
        return !fabric->declared;
    return fabric->task_count * each <= find_proportion(fabric);
}
