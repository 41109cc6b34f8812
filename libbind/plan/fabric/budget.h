/* The parts of the fabric stage, in the order in which they run. */
#pragma once

#include "plan/fabric/fabric.h"

enum {
    FAIR_WAYS = 4, /* the most that a step shares unasked, or for the sake of other jobs */
};

static inline unsigned long long divide_up(unsigned long long a, unsigned b)
{
    return (a + b - 1) / b;
}

/* fabric.c: starts a plan with its demand and its key. Returns NULL if memory runs out. */
struct fabric_plan *fabric_new(const struct inputs *inputs, const struct fabric_facts *facts);

/* key.c */
void key_choose(struct fabric_plan *fabric);

/* supply.c */
bool unit_is_active(const struct libbind_node *node, unsigned unit);
int supplies_measure(struct fabric_plan *fabric, struct libbind_error **error);
/* Returns the most that the claims and the driver prove to be held outside the ledger. */
unsigned unit_proven_outside(const struct fabric_plan *fabric, unsigned unit);
/* Whether the step may take the spare slots of a promise. */
bool may_join(const struct fabric_plan *fabric, const struct promise *promise);
/* Returns the contexts that the step may open and share: those of `room` that have a number. */
unsigned supply_shareable(const struct supply *supply);
/* Return the tasks that fit with up to `ways` endpoints on a context. */
unsigned supply_capacity(const struct fabric_plan *fabric, const struct supply *supply,
                         unsigned ways);
unsigned total_capacity(const struct fabric_plan *fabric, unsigned ways);

/* assign.c: each task's nearest supply and, once the budget is settled, the one that it gets. */
void supplies_prefer(struct fabric_plan *fabric, const struct adapter_plan *adapters);
void supplies_assign(struct fabric_plan *fabric, struct adapter_plan *adapters);

/* budget.c: sets the ways, or returns false where none fit. */
bool budget_settle(struct fabric_plan *fabric);
unsigned budget_most_ways(const struct fabric_plan *fabric);
/* Returns the tasks that fit, short of sharing that is unsafe and that nobody asked for. */
unsigned budget_most_tasks(const struct fabric_plan *fabric);
/* Whether each task could open one more endpoint than it is counted for. */
bool budget_has_second_context(const struct fabric_plan *fabric);

/* holdings.c: the contexts that the step takes, the ranks that lead to them, and the claim. */
int holdings_find(struct fabric_plan *fabric, struct libbind_error **error);

/* notes.c */
void note_budget(const struct fabric_plan *fabric, struct notes *notes);
/* Refuses a declared step, and warns any other. */
int report_shortage(const struct fabric_plan *fabric, struct notes *notes,
                    struct libbind_error **error);

/* advice.c: what would let the step run. */
void text_add_advice(struct text *text, const struct fabric_plan *fabric);
