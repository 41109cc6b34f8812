/* What the budget needs to know of a library that opens contexts. Each is a file in runtimes/. */
#pragma once

#include "input/step.h"

/* What the policy and the user's own variables ask of the units. */
struct demand {
    unsigned endpoints;     /* for each task; 0 if none needs a context */
    unsigned unit;          /* the user's, or NONE */
    bool any_unit;          /* the library chooses the unit, or takes several */
    bool multirail;         /* each endpoint takes a context on every rail */
    struct set rails;       /* the user's list of them; empty for all units */
    unsigned ways;          /* the user's number of endpoints on a shared context, or 0 */
    unsigned most_contexts; /* the user's limit on a unit's shared contexts, or 0 */
    bool ranks_given;       /* by the user, so they count along the step */
    const char *obstacle;   /* why the step cannot share, or NULL */
    const char *key;        /* the one that the tasks have without us, or NULL */
    bool wants_key;         /* a key of the step's own would do no harm */
};

struct provider {
    const char *name;
    enum fabric_mode word;
    bool bypasses_libfabric;   /* programs also call it directly */
    bool shares_by_endpoint;   /* needing no ranks, and every context the same number of ways */
    unsigned safe_ways;        /* the most that every build of it survives */
    const char *unit_variable; /* sets demand.unit */
    const char *cap_variable;  /* sets demand.most_contexts; may be NULL */
    const char *const *limits; /* the variables that can keep a step from fitting, up to a NULL */
    /* Changes a demand that holds what the policy alone asks. */
    void (*read_demand)(const struct inputs *inputs, struct demand *demand);
};

/* Those that a step could use. A launcher cannot tell which a program was built with. */
struct providers {
    const struct provider *likeliest; /* the budget keeps to its rules */
    const struct provider *runner_up; /* another that is as likely, or NULL */
    unsigned all;                     /* a bit for the word of each */
    const char *chosen_by;            /* the user's variable that fabric=tcp yields to, or NULL */
};
