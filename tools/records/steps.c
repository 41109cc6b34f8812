#include "steps.h"

#include "allocate.h"
#include "findings.h"
#include "values.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SLOTS = 1024
};

struct indexed_name {
    const char *name;
    uint16_t index;
};

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct indexed_name *)left)->name,
                  ((const struct indexed_name *)right)->name);
}

static uint16_t index_of(struct names *names, const char *name)
{
    struct indexed_name wanted = {.name = *name ? name : "(unknown)"};
    struct indexed_name **found = tfind(&wanted, &names->tree, by_name);
    if (!found && names->count >= MAX_NAMES) {
        wanted.name = "(others)";
        found = tfind(&wanted, &names->tree, by_name);
    }
    if (found)
        return (*found)->index;

    struct indexed_name *entry = allocate(1, sizeof *entry);
    entry->index = (uint16_t)names->count;
    entry->name = *APPEND(names->names, names->count) = need(strdup(wanted.name));
    need(tsearch(entry, &names->tree, by_name));
    return entry->index;
}

/* Returns the slot that holds the step, or else the empty one where it belongs. */
static uint32_t *slot_of(const struct steps *steps, uint32_t job, uint32_t step)
{
    /* Multiplying by odd constants spreads numbers that count up. */
    uint64_t hash = (job * 0x9e3779b97f4a7c15U + step * 0xc2b2ae3d27d4eb4fU) >> 32;
    for (;; hash++) {
        uint32_t *slot = &steps->slots[hash % steps->slot_count];
        if (!*slot || (steps->steps[*slot - 1].job == job && steps->steps[*slot - 1].step == step))
            return slot;
    }
}

static void add_slots(struct steps *steps)
{
    free(steps->slots);
    steps->slot_count = steps->slot_count ? 2 * steps->slot_count : FIRST_SLOTS;
    steps->slots = allocate(steps->slot_count, sizeof *steps->slots);
    for (size_t i = 0; i < steps->count; i++)
        *slot_of(steps, steps->steps[i].job, steps->steps[i].step) = (uint32_t)i + 1;
}

static void name_step(struct steps *steps, struct step *step, const json_t *record)
{
    const char *user = text_at(record, "user");
    char *uid = NULL;
    if (!*user && json_object_get(record, "uid"))
        user = uid = format_text("%" JSON_INTEGER_FORMAT, number_at(record, "uid"));
    const char *names[FACET_COUNT] = {text_at(record, "program"), user,
                                      text_at(record, "partition")};
    for (enum facet facet = 0; facet < FACET_COUNT; facet++)
        step->names[facet] = index_of(&steps->facets[facet], names[facet]);
    free(uid);
}

static struct step *step_of(struct steps *steps, const json_t *record)
{
    struct step wanted = {.job = (uint32_t)number_at(record, "job"),
                          .step = (uint32_t)number_at(record, "step")};
    if (2 * steps->count >= steps->slot_count)
        add_slots(steps);
    uint32_t *slot = slot_of(steps, wanted.job, wanted.step);
    if (!*slot) {
        name_step(steps, &wanted, record);
        *APPEND(steps->steps, steps->count) = wanted;
        *slot = (uint32_t)steps->count;
    }
    return &steps->steps[*slot - 1];
}

unsigned findings_of(const json_t *outcome)
{
    const json_t *names = json_object_get(outcome, "findings");
    unsigned set = 0;
    for (size_t i = 0; i < json_array_size(names); i++)
        set |= 1U << finding_named(json_string_value(json_array_get(names, i)));
    return set;
}

static bool is_changed(const json_t *outcome)
{
    return json_is_true(json_object_get(outcome, "changed"));
}

static void weigh_auto(struct step *step, const json_t *record, const json_t *would)
{
    if (is_changed(would) > is_changed(record) ||
        !json_equal(json_object_get(record, "after"), json_object_get(would, "after")) ||
        number_at(would, "threads") != number_at(record, "threads"))
        step->flags |= STEP_WOULD_CHANGE;
    step->cured |= findings_of(record) & ~findings_of(would);
    step->added |= findings_of(would) & ~findings_of(record);
}

void steps_take(void *context, json_t *record)
{
    struct step *step = step_of(context, record);
    if (is_changed(record))
        step->flags |= STEP_CHANGED;
    if (json_object_get(record, "refused"))
        step->flags |= STEP_REFUSED;
    if (json_object_get(record, "unmet"))
        step->flags |= STEP_UNMET;
    step->findings |= findings_of(record);

    const json_t *would = json_object_get(record, "would");
    if (json_is_object(would))
        weigh_auto(step, record, would);
}

void steps_clear(struct steps *steps)
{
    for (enum facet facet = 0; facet < FACET_COUNT; facet++) {
        struct names *names = &steps->facets[facet];
        tdestroy(names->tree, free);
        for (size_t i = 0; i < names->count; i++)
            free(names->names[i]);
        free(names->names);
    }
    free(steps->slots);
    free(steps->steps);
}
