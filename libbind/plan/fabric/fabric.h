/* The budget of Omni-Path contexts. A runtime states the step's demand, the units and the ledger
 * give the supply, and the two settle how many endpoints share each context. */
#pragma once

#include "base/strings.h"
#include "claims/claims.h"
#include "plan/plan.h"
#include "runtimes/runtimes.h"

enum {
    SAFE_GROUP_SIZE = 4, /* Debian's libpsm2 crashes with more */
};

struct key {
    uint64_t words[2];
};

struct fabric_plan;

/* A library that opens contexts. */
struct fabric_runtime {
    const char *name;
    const char *unit_variable;
    const char *const *limits; /* the variables that can keep a step from fitting, up to a NULL */
    bool shares_by_endpoint;   /* needing no ranks, in groups that all have one size */
    void (*read_demand)(const struct libbind_plan *plan, struct fabric_plan *fabric);
    void (*variables)(const struct libbind_plan *plan, unsigned task, struct variables *variables);
};

extern const struct fabric_runtime psm2_runtime;
extern const struct fabric_runtime opx_runtime;

/* What the policy and the user's own variables ask of the units. */
struct demand {
    unsigned endpoints;   /* for each task; 0 if none needs a context */
    unsigned unit;        /* the user's, or NONE */
    bool any_unit;        /* the runtime chooses the unit, or takes several */
    bool multirail;       /* each endpoint takes a context on every rail */
    struct set rails;     /* the user's list of them; empty for all units */
    unsigned group_size;  /* the user's, or 0 */
    unsigned most_groups; /* the user's, or 0 */
    bool ranks_given;     /* by the user or a launcher, so they count along the step */
    const char *obstacle; /* why the step cannot share, or NULL */
    const char *key;      /* the one that the tasks have without us, or NULL */
};

/* One unit or, under demand.any_unit, the least that every unit in question can give. */
struct supply {
    unsigned unit; /* NONE for the latter */
    unsigned contexts;
    unsigned promised;
    unsigned outside;    /* held by processes that have no claim */
    unsigned room;       /* the contexts that this step may take */
    struct set taken;    /* the groups that other steps have under this user and key */
    unsigned modulus;    /* groups are numbered below it */
    unsigned group_room; /* of `room`, the contexts that have a group's number left */
    unsigned spare_slots[MAX_GROUP_SIZE + 1]; /* in contexts that the step may join, by size */
    unsigned wanted;                          /* by the tasks that it is nearest to */

    /* The step's part */
    unsigned tasks;
    unsigned size;        /* of its largest group */
    struct span holdings; /* in fabric_plan.holdings */
};

struct seat {
    unsigned supply;
    unsigned rank; /* what makes PSM2 choose the planned group */
    unsigned ranks;
};

struct fabric_plan {
    const struct fabric_runtime *runtime;
    struct demand demand;
    bool declared;
    bool pooled;  /* contexts are filled together with other steps */
    bool has_key; /* the tasks are given `key` */
    struct key key;
    struct set units; /* those that the step may use */
    struct supply *supplies;
    unsigned supply_count;
    unsigned allowance; /* the contexts that its cores entitle the step to; 0 if that is no limit */
    unsigned size;      /* the most endpoints on a context */
    bool fills_groups;  /* each is filled to `size`, even where there is room to share less */
    struct seat *seats; /* for each task; NULL where the step is not budgeted */
    struct holding *holdings;
    unsigned holding_count;
    struct claim claim; /* has no holdings unless the step declares */
};

static inline unsigned long long divide_up(unsigned long long a, unsigned b)
{
    return (a + b - 1) / b;
}

/* supply.c */
bool unit_is_active(const struct libbind_node *node, unsigned unit);
int supplies_measure(const struct libbind_plan *plan, struct libbind_error **error);
/* Returns the most that `claims` and the driver prove to be held outside the ledger. */
unsigned unit_proven_outside(const struct libbind_plan *plan, unsigned unit);
/* Whether the step may take the spare slots of a promise. */
bool may_join(const struct libbind_plan *plan, const struct promise *promise);
/* Return the tasks that fit with up to `size` endpoints on a context. */
unsigned supply_capacity(const struct fabric_plan *fabric, const struct supply *supply,
                         unsigned size);
unsigned total_capacity(const struct fabric_plan *fabric, unsigned size);

/* assign.c: each task's nearest supply, and then the one that it gets. */
void seats_prefer(const struct libbind_plan *plan);
void seats_assign(struct libbind_plan *plan);

/* budget.c: sets the size, or returns false where none fits. */
bool budget_settle(const struct libbind_plan *plan);
unsigned budget_largest_size(const struct fabric_plan *fabric);
/* Returns the tasks that fit, short of sharing that is unsafe and that nobody asked for. */
unsigned budget_most_tasks(const struct libbind_plan *plan);

/* groups.c: the holdings, the ranks that lead to them, and the claim. */
int groups_form(const struct libbind_plan *plan, struct libbind_error **error);

/* notes.c */
void note_budget(struct libbind_plan *plan);
/* Refuses a declared step, and warns any other. */
int report_shortage(struct libbind_plan *plan, struct libbind_error **error);

/* psm2.c: notes the user's variables that undo part of the plan. */
void psm2_check(struct libbind_plan *plan);

/* advice.c: what would let the step run. */
void text_add_advice(struct text *text, const struct libbind_plan *plan);

/* key.c */
/* Writes the key's bytes from `first` up to `end` in hexadecimal. */
void text_add_key_bytes(struct text *text, struct key key, unsigned first, unsigned end);
/* Chooses the step's key. Steps that do not pool get one of their own if `wants_own`. */
void key_choose(const struct libbind_plan *plan, bool wants_own);

/* The routes that need no budget: each checks the step once, and gives each task variables. */
bool tcp_is_overridden(const struct libbind_step *step);

/* mca-files.c: adds the value that Open MPI's parameter files give `name`, if any, to `value`. */
void mca_file_value(const struct libbind_step *step, const char *name, struct text *value);

/* fabric.c */
int fabric_choose(struct libbind_plan *plan, struct libbind_error **error);
void fabric_free(struct fabric_plan *fabric);

/* Fills in the runtime and the demand. */
void demand_state(const struct libbind_plan *plan);
