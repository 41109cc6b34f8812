/* Joins the records that a step left on its nodes, and keeps only a few bytes of each step. */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum facet {
    FACET_PROGRAM,
    FACET_USER,
    FACET_PARTITION,
    FACET_COUNT,
};

enum {
    MAX_NAMES = 50000 /* of each facet; later ones are counted together */
};

enum step_flag {
    STEP_CHANGED = 1 << 0,
    STEP_WOULD_CHANGE = 1 << 1,
    STEP_REFUSED = 1 << 2,
    STEP_UNMET = 1 << 3, /* it ran, though its policy could not be met */
};

/* A set of findings has bit N for finding N. */
struct step {
    uint32_t job;
    uint32_t step;
    uint16_t names[FACET_COUNT]; /* indexes in the facet's names */
    uint16_t flags;
    uint16_t findings;
    uint16_t cured; /* by auto, on some node */
    uint16_t added; /* likewise */
};

struct names {
    char **names;
    size_t count;
    void *tree; /* finds a name's index */
};

/* Starts as {0}. */
struct steps {
    struct step *steps; /* in the order that they came */
    size_t count;
    uint32_t *slots; /* a hash table of indexes in `steps`, from 1 */
    size_t slot_count;
    struct names facets[FACET_COUNT];
};

/* `context` is the steps. */
void steps_take(void *context, json_t *record);

void steps_clear(struct steps *steps);

/* Returns the set of the findings that a record, or its "would", names. */
unsigned findings_of(const json_t *outcome);
