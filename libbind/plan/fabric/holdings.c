/* The contexts that the step takes, and the ranks that make PSM2 ask for exactly those.
 *
 * Told rank r of n, and at most A contexts, PSM2 asks the driver for the context numbered r mod A,
 * shared n/A ways, plus 1 for the first n mod A contexts: of 7 ranks on 3 contexts, ranks 0, 3 and
 * 6 have context 0. A unit's tasks are numbered plainly from 0 where that gives the planned
 * contexts. Otherwise, as when steps share, the task in slot k of context c, which is shared w
 * ways, is told that it is rank c + kA of wA. */
#include "plan/fabric/budget.h"

#include "base/error.h"

#include <stdlib.h>

static void add_holding(struct fabric_plan *fabric, struct supply *supply, unsigned number,
                        unsigned ways, unsigned slots)
{
    fabric->holdings[fabric->holding_count++] =
        (struct holding){.unit = supply->unit, .number = number, .ways = ways, .slots = slots};
    supply->holdings.count++;
    supply->ways = most_of(supply->ways, ways);
}

/* Returns the slots that are still to be found. */
static unsigned join_contexts(struct fabric_plan *fabric, struct supply *supply, unsigned slots)
{
    const struct libbind_claims *claims = fabric->facts.claims;

    for (unsigned i = 0; claims && i < claims->promise_count && slots > 0; i++) {
        const struct holding *holding = &claims->promises[i].holding;

        if (holding->unit != supply->unit || holding->ways != fabric->ways ||
            holding->number >= supply->numbers || !may_join(fabric, &claims->promises[i]))
            continue;

        unsigned joined = least_of(slots, holding->ways - holding->slots);
        add_holding(fabric, supply, holding->number, holding->ways, joined);
        slots -= joined;
    }
    return slots;
}

static void open_contexts(struct fabric_plan *fabric, struct supply *supply, unsigned slots)
{
    unsigned contexts = least_of(slots, supply_shareable(supply));
    unsigned ways = 0; /* of all, or 0 where each has as many as it has endpoints */

    if (fabric->fills_contexts)
        ways = fabric->ways;
    else if (fabric->provider->shares_by_endpoint)
        ways = (unsigned)divide_up(slots, contexts);
    if (ways)
        contexts = (unsigned)divide_up(slots, ways);

    for (unsigned i = 0, number = 0; i < contexts; i++, number++) {
        unsigned members = slots / contexts + (i < slots % contexts);

        while (set_has(&supply->taken, number))
            number++;
        add_holding(fabric, supply, number, ways ? ways : members, members);
    }
}

static void find_holdings(struct fabric_plan *fabric, struct supply *supply)
{
    unsigned slots = supply->tasks * fabric->demand.endpoints;

    supply->holdings.first = fabric->holding_count;
    if (slots > 0 && fabric->ways == 1) {
        add_holding(fabric, supply, 0, 0, slots);
        return;
    }
    slots = join_contexts(fabric, supply, slots);
    if (slots > 0)
        open_contexts(fabric, supply, slots);
}

static bool plain_ranks_serve(const struct fabric_plan *fabric, const struct supply *supply)
{
    const struct demand *demand = &fabric->demand;

    if (fabric->pooled || set_next(&supply->taken, 0) != NONE)
        return false;
    /* The user's limit on contexts cannot be lowered. */
    return !demand->most_contexts || demand->ways || supply->holdings.count == supply->numbers ||
           supply->holdings.count == supply->tasks;
}

/* Each context then has as many ways as it has tasks. */
static void number_plainly(struct fabric_plan *fabric, unsigned index)
{
    struct supply *supply = &fabric->supplies[index];
    unsigned rank = 0;

    supply->numbers = supply->holdings.count;
    supply->ways = (unsigned)divide_up(supply->tasks, supply->numbers);
    for (unsigned i = supply->holdings.first; i < span_end(supply->holdings); i++)
        fabric->holdings[i].ways = fabric->holdings[i].slots;
    for (unsigned task = 0; task < fabric->task_count; task++)
        if (fabric->tasks[task].supply == index)
            fabric->tasks[task] =
                (struct fabric_task){.supply = index, .rank = rank++, .ranks = supply->tasks};
}

/* Tasks are dealt round the holdings, and A is the least that serves, so that a step with
 * the first contexts to itself has the ranks 0, 1, 2, ... that other readers expect. */
static void number_by_holding(struct fabric_plan *fabric, unsigned index)
{
    struct supply *supply = &fabric->supplies[index];
    const struct holding *holdings = &fabric->holdings[supply->holdings.first];
    unsigned contexts = 0;
    unsigned task = 0;

    for (unsigned i = 0; i < supply->holdings.count; i++)
        contexts = most_of(contexts, holdings[i].number + 1);
    if (!fabric->demand.most_contexts)
        supply->numbers = contexts;
    for (unsigned slot = 0; slot < supply->ways; slot++) {
        for (const struct holding *holding = holdings; holding < holdings + supply->holdings.count;
             holding++) {
            if (slot >= holding->slots)
                continue;
            while (fabric->tasks[task].supply != index)
                task++;
            fabric->tasks[task++] =
                (struct fabric_task){.supply = index,
                                     .rank = holding->number + slot * supply->numbers,
                                     .ranks = holding->ways * supply->numbers};
        }
    }
}

/* A holding that stands for several units is claimed on each. */
static int make_claim(struct fabric_plan *fabric, struct libbind_error **error)
{
    struct claim *claim = &fabric->claim;
    size_t copies = fabric->supplies[0].unit == NONE ? set_count(&fabric->units) : 1;

    claim->pooled = fabric->pooled;
    claim->holdings = calloc(copies * fabric->holding_count, sizeof *claim->holdings);
    if (!claim->holdings)
        return fail_memory(error);
    for (unsigned unit = 0; (unit = set_next(&fabric->units, unit)) != NONE; unit++) {
        unsigned outside = unit_proven_outside(fabric, unit);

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

int holdings_find(struct fabric_plan *fabric, struct libbind_error **error)
{
    /* Whole contexts make one holding for each supply. Any other holding has an endpoint. */
    size_t most = fabric->ways == 1 ? fabric->supply_count
                                    : (size_t)fabric->task_count * fabric->demand.endpoints;

    fabric->holdings = calloc(most, sizeof *fabric->holdings);
    if (!fabric->holdings)
        return fail_memory(error);
    for (unsigned i = 0; i < fabric->supply_count; i++) {
        struct supply *supply = &fabric->supplies[i];

        find_holdings(fabric, supply);
        if (supply->tasks == 0 || fabric->ways == 1 || fabric->provider->shares_by_endpoint)
            continue;
        if (plain_ranks_serve(fabric, supply))
            number_plainly(fabric, i);
        else
            number_by_holding(fabric, i);
    }
    return fabric->declared && fabric->in.node->contexts_known ? make_claim(fabric, error) : 0;
}
