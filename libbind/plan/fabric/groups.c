/* The contexts that the step takes, and the ranks that make PSM2 ask for exactly those.
 *
 * Told rank r of n, and at most A contexts, PSM2 asks the driver for group r mod A, whose size is
 * n/A, plus 1 for the first n mod A groups. A unit's tasks are numbered plainly from 0 where that
 * gives the planned groups. Otherwise, as when steps share, a task that is meant for group g of
 * size s is told that it is rank g + kA of sA. */
#include "plan/fabric/fabric.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static void add_holding(struct fabric_plan *fabric, struct supply *supply, unsigned group,
                        unsigned size, unsigned slots)
{
    fabric->holdings[fabric->holding_count++] =
        (struct holding){.unit = supply->unit, .number = group, .ways = size, .slots = slots};
    supply->holdings.count++;
    supply->size = most_of(supply->size, size);
}

/* Returns the slots that are still to be found. */
static unsigned join_groups(const struct libbind_plan *plan, struct supply *supply, unsigned slots)
{
    const struct libbind_claims *claims = plan->claims;

    for (unsigned i = 0; claims && i < claims->promise_count && slots > 0; i++) {
        const struct holding *holding = &claims->promises[i].holding;

        if (holding->unit != supply->unit || holding->ways != plan->fabric->size ||
            holding->number >= supply->modulus || !may_join(plan, &claims->promises[i]))
            continue;

        unsigned joined = least_of(slots, holding->ways - holding->slots);
        add_holding(plan->fabric, supply, holding->number, holding->ways, joined);
        slots -= joined;
    }
    return slots;
}

static void open_groups(struct fabric_plan *fabric, struct supply *supply, unsigned slots)
{
    unsigned groups = least_of(slots, supply->group_room);
    unsigned size = 0; /* of all groups, or 0 where each is as large as its members */

    if (fabric->fills_groups)
        size = fabric->size;
    else if (fabric->runtime->shares_by_endpoint)
        size = (unsigned)divide_up(slots, groups);
    if (size)
        groups = (unsigned)divide_up(slots, size);

    for (unsigned i = 0, group = 0; i < groups; i++, group++) {
        unsigned members = slots / groups + (i < slots % groups);

        while (set_has(&supply->taken, group))
            group++;
        add_holding(fabric, supply, group, size ? size : members, members);
    }
}

static void find_holdings(const struct libbind_plan *plan, struct supply *supply)
{
    struct fabric_plan *fabric = plan->fabric;
    unsigned slots = supply->tasks * fabric->demand.endpoints;

    supply->holdings.first = fabric->holding_count;
    if (slots > 0 && fabric->size == 1) {
        add_holding(fabric, supply, 0, 0, slots);
        return;
    }
    slots = join_groups(plan, supply, slots);
    if (slots > 0)
        open_groups(fabric, supply, slots);
}

static bool plain_ranks_serve(const struct fabric_plan *fabric, const struct supply *supply)
{
    const struct demand *demand = &fabric->demand;

    if (fabric->pooled || set_next(&supply->taken, 0) != NONE)
        return false;
    /* The user's limit on contexts cannot be lowered. */
    return !demand->most_groups || demand->group_size ||
           supply->holdings.count == supply->modulus || supply->holdings.count == supply->tasks;
}

/* Each group is then exactly as large as its members. */
static void number_plainly(const struct libbind_plan *plan, unsigned index)
{
    struct fabric_plan *fabric = plan->fabric;
    struct supply *supply = &fabric->supplies[index];
    unsigned rank = 0;

    supply->modulus = supply->holdings.count;
    supply->size = (unsigned)divide_up(supply->tasks, supply->modulus);
    for (unsigned i = supply->holdings.first; i < span_end(supply->holdings); i++)
        fabric->holdings[i].ways = fabric->holdings[i].slots;
    for (unsigned task = 0; task < plan->placement.task_count; task++)
        if (fabric->seats[task].supply == index)
            fabric->seats[task] = (struct seat){index, rank++, supply->tasks};
}

/* Tasks are dealt round the holdings, and the modulus is the least that serves, so that a step with
 * the first groups to itself has the ranks 0, 1, 2, ... that other readers expect. */
static void number_by_holding(const struct libbind_plan *plan, unsigned index)
{
    struct fabric_plan *fabric = plan->fabric;
    struct supply *supply = &fabric->supplies[index];
    const struct holding *holdings = &fabric->holdings[supply->holdings.first];
    unsigned groups = 0;
    unsigned task = 0;

    for (unsigned i = 0; i < supply->holdings.count; i++)
        groups = most_of(groups, holdings[i].number + 1);
    if (!fabric->demand.most_groups)
        supply->modulus = groups;
    for (unsigned slot = 0; slot < supply->size; slot++) {
        for (const struct holding *holding = holdings; holding < holdings + supply->holdings.count;
             holding++) {
            if (slot >= holding->slots)
                continue;
            while (fabric->seats[task].supply != index)
                task++;
            fabric->seats[task++] = (struct seat){index, holding->number + slot * supply->modulus,
                                                  holding->ways * supply->modulus};
        }
    }
}

/* A holding that stands for several units is claimed on each. */
static int make_claim(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;
    struct claim *claim = &fabric->claim;
    size_t copies = fabric->supplies[0].unit == NONE ? set_count(&fabric->units) : 1;

    claim->user = plan->step->user;
    claim->pooled = fabric->pooled;
    claim->name = strdup(plan->step->name ? plan->step->name : "unnamed");
    claim->holdings = calloc(copies * fabric->holding_count, sizeof *claim->holdings);
    if (!claim->name || !claim->holdings)
        return fail_memory(error);
    make_printable(claim->name);
    for (unsigned unit = 0; (unit = set_next(&fabric->units, unit)) != NONE; unit++) {
        unsigned outside = unit_proven_outside(plan, unit);

        for (unsigned i = 0; i < fabric->holding_count; i++) {
            struct holding holding = fabric->holdings[i];

            if (holding.unit != unit && holding.unit != NONE)
                continue;
            holding.unit = unit;
            holding.outside = outside;
            claim->holdings[claim->holding_count++] = holding;
        }
    }
    return 0;
}

static size_t most_holdings(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    size_t slots = (size_t)plan->placement.task_count * fabric->demand.endpoints;
    size_t holdings = plan->claims ? plan->claims->promise_count : 0;

    if (fabric->size == 1)
        return fabric->supply_count;
    for (unsigned i = 0; i < fabric->supply_count; i++)
        holdings += fabric->supplies[i].group_room;
    return holdings < slots ? holdings : slots;
}

int groups_form(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;

    fabric->holdings = calloc(most_holdings(plan) + 1, sizeof *fabric->holdings);
    if (!fabric->holdings)
        return fail_memory(error);
    for (unsigned i = 0; i < fabric->supply_count; i++) {
        struct supply *supply = &fabric->supplies[i];

        find_holdings(plan, supply);
        if (supply->tasks == 0 || fabric->size == 1 || fabric->runtime->shares_by_endpoint)
            continue;
        if (plain_ranks_serve(fabric, supply))
            number_plainly(plan, i);
        else
            number_by_holding(plan, i);
    }
    return fabric->declared && plan->node->contexts_known ? make_claim(plan, error) : 0;
}
