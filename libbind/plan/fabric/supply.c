/* What each unit has left, after other steps' claims and the processes that have none. */
#include "plan/fabric/budget.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    UNLIMITED = 1 << 28, /* the contexts of a unit in a topology file */
};

bool unit_is_active(const struct libbind_node *node, unsigned unit)
{
    return node->adapters[node->units[unit].adapter].active &&
           (!node->contexts_known || node->units[unit].contexts > 0);
}

static bool may_use(const struct fabric_plan *fabric, unsigned unit)
{
    const struct libbind_node *node = fabric->in.node;
    const struct demand *demand = &fabric->demand;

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
static bool is_to_others(const struct fabric_plan *fabric, const struct promise *promise)
{
    return fabric->facts.claims->others_only || promise->joint ||
           !claim_encloses(promise->claim, fabric->in.step);
}

static unsigned promised(const struct fabric_plan *fabric, unsigned unit)
{
    unsigned contexts = 0;

    for (unsigned i = 0; fabric->facts.claims && i < fabric->facts.claims->promise_count; i++) {
        const struct promise *promise = &fabric->facts.claims->promises[i];

        if (promise->holding.unit == unit && is_to_others(fabric, promise))
            contexts += holding_contexts(&promise->holding);
    }
    return contexts;
}

unsigned unit_proven_outside(const struct fabric_plan *fabric, unsigned unit)
{
    unsigned used = in_use(&fabric->in.node->units[unit]);

    return used - least_of(promised(fabric, unit), used);
}

static bool has_same_key(const struct fabric_plan *fabric, const struct promise *promise)
{
    return promise->claim->user == fabric->in.step->user &&
           promise->claim->key == fabric->claim.key && is_to_others(fabric, promise);
}

bool may_join(const struct fabric_plan *fabric, const struct promise *promise)
{
    return fabric->pooled && promise->claim->pooled && has_same_key(fabric, promise) &&
           promise->holding.slots < promise->holding.ways;
}

/* The driver does not say who holds a context. A claim that is not yet open would hide as many
 * outsiders, so those that were there when a live claim was made are taken to be there still.
 *
 * The ledger forgets them when a step ends that may have been one. Where it knows of no such step,
 * they are taken to have gone once the contexts in use are exactly those promised. */
static unsigned count_outside(const struct fabric_plan *fabric, unsigned unit)
{
    const struct libbind_claims *claims = fabric->facts.claims;
    unsigned used = in_use(&fabric->in.node->units[unit]);
    bool explained = used == promised(fabric, unit);
    unsigned outside = unit_proven_outside(fabric, unit);

    for (unsigned i = 0; claims && i < claims->count; i++) {
        const struct claim *claim = &claims->claims[i];

        if (explained && !claim->lists[CLAIM_BESIDE])
            continue;
        for (unsigned j = 0; j < claim->holding_count; j++)
            if (claim->holdings[j].unit == unit)
                outside = most_of(outside, claim->holdings[j].outside);
    }
    return least_of(outside, used);
}

/* Narrows a supply to what a unit can give. */
static void add_unit(const struct fabric_plan *fabric, unsigned unit, struct supply *supply)
{
    const struct libbind_claims *claims = fabric->facts.claims;
    unsigned contexts = fabric->in.node->units[unit].contexts;
    unsigned claimed = promised(fabric, unit);
    unsigned outside = count_outside(fabric, unit);
    unsigned room = contexts - least_of(claimed + outside, contexts);

    if (room < supply->room) {
        supply->contexts = contexts;
        supply->promised = claimed;
        supply->outside = outside;
        supply->room = room;
    }
    supply->numbers = least_of(supply->numbers, least_of(contexts, MAX_CPUS));
    for (unsigned i = 0; claims && i < claims->promise_count; i++) {
        const struct promise *promise = &claims->promises[i];
        const struct holding *holding = &promise->holding;

        if (holding->unit != unit || !holding->ways || !has_same_key(fabric, promise) ||
            holding->number >= supply->numbers || fabric->demand.ranks_given)
            continue;
        set_add(&supply->taken, holding->number);
        if (may_join(fabric, promise))
            supply->spare_slots[holding->ways] += holding->ways - holding->slots;
    }
}

static void measure(const struct fabric_plan *fabric, unsigned unit, struct supply *supply)
{
    *supply = (struct supply){.unit = unit, .contexts = UNLIMITED, .room = UNLIMITED};
    supply->adapter = unit == NONE ? NONE : fabric->in.node->units[unit].adapter;
    supply->numbers = fabric->demand.most_contexts ? fabric->demand.most_contexts : UNLIMITED;
    for (unsigned u = 0; fabric->in.node->contexts_known && u < fabric->in.node->unit_count; u++)
        if (unit == NONE ? set_has(&fabric->units, u) : u == unit)
            add_unit(fabric, u, supply);
    supply->numbers_left = supply->numbers - least_of(set_count(&supply->taken), supply->numbers);
}

int supplies_measure(struct fabric_plan *fabric, struct libbind_error **error)
{
    struct demand *demand = &fabric->demand;

    for (unsigned unit = 0; unit < fabric->in.node->unit_count; unit++)
        if (may_use(fabric, unit))
            set_add(&fabric->units, unit);

    unsigned units = set_count(&fabric->units);
    bool unit_unknown = demand->any_unit && units > 1;
    if (demand->ranks_given && units > 1 && !unit_unknown && !demand->obstacle)
        demand->obstacle = "the tasks' ranks are already set, and sharing on several units needs "
                           "ranks for each";
    fabric->pooled = fabric->in.policy->share > 1 && !demand->obstacle && !demand->multirail &&
                     !demand->ranks_given && !unit_unknown && fabric->in.node->contexts_known;
    fabric->supplies = calloc(units + 1, sizeof *fabric->supplies);
    if (!fabric->supplies)
        return fail_memory(error);
    for (unsigned unit = 0; (unit = set_next(&fabric->units, unit)) != NONE; unit++)
        measure(fabric, unit, &fabric->supplies[fabric->supply_count++]);

    /* An undeclared step that the units can hold between them is left to spread by itself. */
    if (unit_unknown &&
        (fabric->declared || demand->multirail || total_capacity(fabric, 1) < fabric->task_count)) {
        fabric->supply_count = 1;
        measure(fabric, NONE, fabric->supplies);
    }
    return 0;
}

unsigned supply_shareable(const struct supply *supply)
{
    return least_of(supply->room, supply->numbers_left);
}

unsigned supply_capacity(const struct fabric_plan *fabric, const struct supply *supply,
                         unsigned ways)
{
    unsigned shareable = supply_shareable(supply);
    unsigned slots = ways > 1 ? shareable * ways + supply->spare_slots[ways] : supply->room * ways;

    return least_of(slots / fabric->demand.endpoints, MAX_TASKS);
}

unsigned total_capacity(const struct fabric_plan *fabric, unsigned ways)
{
    unsigned tasks = 0;

    for (unsigned i = 0; i < fabric->supply_count; i++)
        tasks += supply_capacity(fabric, &fabric->supplies[i], ways);
    return tasks;
}
