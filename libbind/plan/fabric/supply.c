/* What each unit has left, after other steps' claims and the processes that have none. */
#include "plan/fabric/fabric.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNLIMITED = 1 << 28, /* the contexts of a unit in a topology file */
};

bool unit_is_active(const struct libbind_node *node, unsigned unit)
{
    return node->adapters[node->units[unit].adapter].active &&
           (!node->contexts_known || node->units[unit].contexts > 0);
}

static bool may_use(const struct libbind_plan *plan, unsigned unit)
{
    const struct libbind_node *node = plan->node;
    const struct demand *demand = &plan->fabric->demand;

    if (!unit_is_active(node, unit))
        return false;
    if (demand->unit != NONE)
        return unit == demand->unit;
    if (demand->any_unit)
        return set_next(&demand->rails, 0) == NONE || set_has(&demand->rails, unit);
    return node->adapters[node->units[unit].adapter].eligible;
}

static unsigned in_use(const struct unit *unit)
{
    return unit->contexts - least_of(unit->free_contexts, unit->contexts);
}

/* A launcher inside a step plans within what that step was promised. */
static bool is_to_others(const struct libbind_plan *plan, const struct promise *promise)
{
    return plan->claims->others_only || promise->joint ||
           !claim_encloses(promise->claim, plan->step);
}

static unsigned promised(const struct libbind_plan *plan, unsigned unit)
{
    unsigned contexts = 0;

    for (unsigned i = 0; plan->claims && i < plan->claims->promise_count; i++) {
        const struct promise *promise = &plan->claims->promises[i];

        if (promise->holding.unit == unit && is_to_others(plan, promise))
            contexts += holding_contexts(&promise->holding);
    }
    return contexts;
}

unsigned unit_proven_outside(const struct libbind_plan *plan, unsigned unit)
{
    unsigned used = in_use(&plan->node->units[unit]);

    return used - least_of(promised(plan, unit), used);
}

static bool has_same_key(const struct libbind_plan *plan, const struct promise *promise)
{
    return promise->claim->user == plan->step->user &&
           promise->claim->key == plan->fabric->claim.key && is_to_others(plan, promise);
}

bool may_join(const struct libbind_plan *plan, const struct promise *promise)
{
    return plan->fabric->pooled && promise->claim->pooled && has_same_key(plan, promise) &&
           promise->holding.slots < promise->holding.ways;
}

/* The driver does not say who holds a context. A claim that is not yet open would hide as many
 * outsiders, so those that were there when a live claim was made are taken to be there still. */
static unsigned count_outside(const struct libbind_plan *plan, unsigned unit)
{
    unsigned outside = unit_proven_outside(plan, unit);

    for (unsigned i = 0; plan->claims && i < plan->claims->promise_count; i++)
        if (plan->claims->promises[i].holding.unit == unit)
            outside = most_of(outside, plan->claims->promises[i].holding.outside);
    return least_of(outside, in_use(&plan->node->units[unit]));
}

/* Narrows a supply to what a unit can give. */
static void add_unit(const struct libbind_plan *plan, unsigned unit, struct supply *supply)
{
    const struct libbind_claims *claims = plan->claims;
    unsigned contexts = plan->node->units[unit].contexts;
    unsigned claimed = promised(plan, unit);
    unsigned outside = count_outside(plan, unit);
    unsigned room = contexts - least_of(claimed + outside, contexts);

    if (room < supply->room) {
        supply->contexts = contexts;
        supply->promised = claimed;
        supply->outside = outside;
        supply->room = room;
    }
    supply->modulus = least_of(supply->modulus, least_of(contexts, MAX_CPUS));
    for (unsigned i = 0; claims && i < claims->promise_count; i++) {
        const struct promise *promise = &claims->promises[i];
        const struct holding *holding = &promise->holding;

        if (holding->unit != unit || !holding->ways || !has_same_key(plan, promise) ||
            holding->number >= supply->modulus || plan->fabric->demand.ranks_given)
            continue;
        set_add(&supply->taken, holding->number);
        if (may_join(plan, promise))
            supply->spare_slots[holding->ways] += holding->ways - holding->slots;
    }
}

static void measure(const struct libbind_plan *plan, unsigned unit, struct supply *supply)
{
    const struct fabric_plan *fabric = plan->fabric;

    *supply = (struct supply){.unit = unit, .contexts = UNLIMITED, .room = UNLIMITED};
    supply->modulus = fabric->demand.most_groups ? fabric->demand.most_groups : UNLIMITED;
    for (unsigned u = 0; plan->node->contexts_known && u < plan->node->unit_count; u++)
        if (unit == NONE ? set_has(&fabric->units, u) : u == unit)
            add_unit(plan, u, supply);

    unsigned taken = least_of(set_count(&supply->taken), supply->modulus);
    supply->group_room = least_of(supply->room, supply->modulus - taken);
}

int supplies_measure(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;
    struct demand *demand = &fabric->demand;

    for (unsigned unit = 0; unit < plan->node->unit_count; unit++)
        if (may_use(plan, unit))
            set_add(&fabric->units, unit);

    unsigned units = set_count(&fabric->units);
    bool unit_unknown = demand->any_unit && units > 1;
    if (demand->ranks_given && units > 1 && !unit_unknown && !demand->obstacle)
        demand->obstacle = "MPI_LOCALRANKID is already set, and sharing on several units needs "
                           "ranks for each";
    fabric->pooled = plan->policy.share > 1 && !demand->obstacle && !demand->multirail &&
                     !demand->ranks_given && !unit_unknown && plan->node->contexts_known;
    fabric->supplies = calloc(units + 1, sizeof *fabric->supplies);
    if (!fabric->supplies)
        return fail_memory(error);
    for (unsigned unit = 0; (unit = set_next(&fabric->units, unit)) != NONE; unit++)
        measure(plan, unit, &fabric->supplies[fabric->supply_count++]);

    /* An undeclared step that the units can hold between them is left to spread by itself. */
    if (unit_unknown && (fabric->declared || demand->multirail ||
                         total_capacity(fabric, 1) < plan->placement.task_count)) {
        fabric->supply_count = 1;
        measure(plan, NONE, fabric->supplies);
    }
    return 0;
}

unsigned supply_capacity(const struct fabric_plan *fabric, const struct supply *supply,
                         unsigned size)
{
    unsigned slots =
        size > 1 ? supply->group_room * size + supply->spare_slots[size] : supply->room * size;

    return least_of(slots / fabric->demand.endpoints, MAX_TASKS);
}

unsigned total_capacity(const struct fabric_plan *fabric, unsigned size)
{
    unsigned tasks = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        tasks += supply_capacity(fabric, &fabric->supplies[i], size);
    return tasks;
}
