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

static void add_place(struct fabric_plan *fabric, struct supply *supply, unsigned group,
                      unsigned size, unsigned slots)
{
    fabric->places[fabric->place_count++] =
        (struct place){.unit = supply->unit, .group = group, .size = size, .slots = slots};
    supply->places.count++;
    supply->size = most_of(supply->size, size);
}

/* Returns the slots that are still to be found. */
static unsigned join_groups(const struct libbind_plan *plan, struct supply *supply, unsigned slots)
{
    const struct libbind_claims *claims = plan->claims;

    for (unsigned i = 0; claims && i < claims->promise_count && slots > 0; i++) {
        const struct place *place = &claims->promises[i].place;

        if (place->unit != supply->unit || place->size != plan->fabric->size ||
            place->group >= supply->modulus || !may_join(plan, &claims->promises[i]))
            continue;

        unsigned joined = least_of(slots, place->size - place->slots);
        add_place(plan->fabric, supply, place->group, place->size, joined);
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
        add_place(fabric, supply, group, size ? size : members, members);
    }
}

static void find_places(const struct libbind_plan *plan, struct supply *supply)
{
    struct fabric_plan *fabric = plan->fabric;
    unsigned slots = supply->tasks * fabric->demand.endpoints;

    supply->places.first = fabric->place_count;
    if (slots > 0 && fabric->size == 1) {
        add_place(fabric, supply, 0, 0, slots);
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
    return !demand->most_groups || demand->group_size || supply->places.count == supply->modulus ||
           supply->places.count == supply->tasks;
}

/* Each group is then exactly as large as its members. */
static void number_plainly(const struct libbind_plan *plan, unsigned index)
{
    struct fabric_plan *fabric = plan->fabric;
    struct supply *supply = &fabric->supplies[index];
    unsigned rank = 0;

    supply->modulus = supply->places.count;
    supply->size = (unsigned)divide_up(supply->tasks, supply->modulus);
    for (unsigned i = supply->places.first; i < span_end(supply->places); i++)
        fabric->places[i].size = fabric->places[i].slots;
    for (unsigned task = 0; task < plan->placement.task_count; task++)
        if (fabric->seats[task].supply == index)
            fabric->seats[task] = (struct seat){index, rank++, supply->tasks};
}

/* Tasks are dealt round the places, and the modulus is the least that serves, so that a step with
 * the first groups to itself has the ranks 0, 1, 2, ... that other readers expect. */
static void number_by_place(const struct libbind_plan *plan, unsigned index)
{
    struct fabric_plan *fabric = plan->fabric;
    struct supply *supply = &fabric->supplies[index];
    const struct place *places = &fabric->places[supply->places.first];
    unsigned groups = 0;
    unsigned task = 0;

    for (unsigned i = 0; i < supply->places.count; i++)
        groups = most_of(groups, places[i].group + 1);
    if (!fabric->demand.most_groups)
        supply->modulus = groups;
    for (unsigned slot = 0; slot < supply->size; slot++) {
        for (const struct place *place = places; place < places + supply->places.count; place++) {
            if (slot >= place->slots)
                continue;
            while (fabric->seats[task].supply != index)
                task++;
            fabric->seats[task++] = (struct seat){index, place->group + slot * supply->modulus,
                                                  place->size * supply->modulus};
        }
    }
}

/* A place that stands for several units is claimed on each. */
static int make_claim(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;
    struct claim *claim = &fabric->claim;
    size_t copies = fabric->supplies[0].unit == NONE ? set_count(&fabric->units) : 1;

    claim->user = plan->step->user;
    claim->pooled = fabric->pooled;
    claim->name = strdup(plan->step->name ? plan->step->name : "unnamed");
    claim->places = calloc(copies * fabric->place_count, sizeof *claim->places);
    if (!claim->name || !claim->places)
        return fail_memory(error);
    make_printable(claim->name);
    for (unsigned unit = 0; (unit = set_next(&fabric->units, unit)) != NONE; unit++) {
        unsigned outside = unit_proven_outside(plan, unit);

        for (unsigned i = 0; i < fabric->place_count; i++) {
            struct place place = fabric->places[i];

            if (place.unit != unit && place.unit != NONE)
                continue;
            place.unit = unit;
            place.outside = outside;
            claim->places[claim->place_count++] = place;
        }
    }
    return 0;
}

static size_t most_places(const struct libbind_plan *plan)
{
    const struct fabric_plan *fabric = plan->fabric;
    size_t slots = (size_t)plan->placement.task_count * fabric->demand.endpoints;
    size_t places = plan->claims ? plan->claims->promise_count : 0;

    if (fabric->size == 1)
        return fabric->supply_count;
    for (unsigned i = 0; i < fabric->supply_count; i++)
        places += fabric->supplies[i].group_room;
    return places < slots ? places : slots;
}

int groups_form(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct fabric_plan *fabric = plan->fabric;

    fabric->places = calloc(most_places(plan) + 1, sizeof *fabric->places);
    if (!fabric->places)
        return fail_memory(error);
    for (unsigned i = 0; i < fabric->supply_count; i++) {
        struct supply *supply = &fabric->supplies[i];

        find_places(plan, supply);
        if (supply->tasks == 0 || fabric->size == 1 || fabric->runtime->shares_by_endpoint)
            continue;
        if (plain_ranks_serve(fabric, supply))
            number_plainly(plan, i);
        else
            number_by_place(plan, i);
    }
    return fabric->declared && plan->node->contexts_known ? make_claim(plan, error) : 0;
}
