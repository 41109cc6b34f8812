/* The stage that budgets Omni-Path contexts. A provider states the step's demand, the adapters and
 * the ledger give the supply, and the two settle how many ways each context is shared. */
#pragma once

#include "claims/claims.h"
#include "plan/devices/adapters.h"
#include "plan/fabric/provider.h"

/* One adapter or, under demand.any_unit, the least that every adapter in question can give. */
struct supply {
    unsigned adapter; /* NONE for the latter, as is `unit` */
    unsigned unit;
    unsigned contexts;
    unsigned promised;
    unsigned outside; /* held by processes that have no claim */
    unsigned room;    /* the contexts that this step may take */

    /* The driver knows a shared context by its user, its key and a number. */
    unsigned numbers;                   /* each is below this */
    struct set taken;                   /* those that other steps have under this user and key */
    unsigned numbers_left;              /* for new shared contexts */
    unsigned spare_slots[MAX_WAYS + 1]; /* in contexts that the step may join, by their ways */

    /* The step's tasks */
    unsigned wanted; /* that we would send here if there were room */
    unsigned tasks;  /* that we do send here */
    unsigned ways;   /* of the fullest context */
    struct span holdings;
};

struct fabric_task {
    unsigned supply;
    bool chooses;  /* it is as near to another unit, and is not told which to take */
    unsigned rank; /* what makes PSM2 ask for the planned context */
    unsigned ranks;
};

struct key {
    uint64_t words[2];
    char digits[32 + 1]; /* its bytes in hexadecimal; empty if the tasks are given no key */
};

/* What the budget needs beyond the inputs. */
struct fabric_facts {
    struct providers providers;
    const struct placement *placement;
    const struct libbind_claims *claims; /* may be NULL, and is gone once the plan is made */
};

struct fabric_plan {
    struct inputs in;
    struct fabric_facts facts;
    const struct provider *provider;
    struct demand demand;
    unsigned task_count;
    bool declared;
    bool pooled;      /* contexts are filled together with other steps */
    struct set units; /* those that the step may use */
    struct supply *supplies;
    unsigned supply_count;
    unsigned allowance;  /* the contexts that its cores entitle the step to; 0 for no limit */
    unsigned ways;       /* the most endpoints on a context */
    bool fills_contexts; /* each is shared `ways` ways, even where there is room to share less */
    bool crowded;        /* left alone, the tasks could run out of contexts */

    unsigned told;             /* a bit for the word of each provider that is given settings */
    bool no_second_context;    /* a runtime must not take one more than the step is counted for */
    struct fabric_task *tasks; /* NULL where the step is not budgeted */
    struct key key;
    struct holding *holdings;
    unsigned holding_count;
    struct claim claim; /* has no holdings unless the step declares */
};

/* Sets `*fabric`, which stays NULL where the fabric is left alone, and which the caller frees in
 * any case. A task's adapter becomes its unit. */
int fabric_choose(const struct inputs *inputs, const struct fabric_facts *facts,
                  struct adapter_plan *adapters, struct fabric_plan **fabric, struct notes *notes,
                  struct libbind_error **error);

void fabric_free(struct fabric_plan *fabric);

bool has_active_unit(const struct libbind_node *node);

/* Whether a provider is given settings. `fabric` may be NULL, here and below. */
static inline bool fabric_tells(const struct fabric_plan *fabric, enum fabric_mode provider)
{
    return fabric && fabric->told >> provider & 1;
}

/* Returns the most endpoints that a provider is told to put on a context, or 0. */
static inline unsigned fabric_ways(const struct fabric_plan *fabric, enum fabric_mode provider)
{
    return fabric_tells(fabric, provider) && fabric->tasks ? fabric->ways : 0;
}

static inline bool fabric_forbids_second_context(const struct fabric_plan *fabric)
{
    return fabric && fabric->no_second_context;
}

/* Returns the unit that a task of a budgeted step is told to use, or NONE. */
unsigned fabric_unit(const struct fabric_plan *fabric, unsigned task);
