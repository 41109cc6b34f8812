/* Everything that a launcher asks of the library for one step. */
#pragma once

#include <libbind.h>

#define STATE "state"

struct request {
    const char *fixture; /* or NULL for the node that is discovered, with the ledger in STATE */
    unsigned tasks;
    const char *policy;
    const char *task_cpus; /* the user's binding of every task, or NULL */
    const char *task_gpus;
};

enum result {
    POLICY_TEXT,
    HELP,
    TASK_CPUS,
    TASK_GPUS,
    TABLE,
    PICTURE,
    RESULTS,
};

/* Starts as {0}. What follows a failure stays NULL. */
struct launch {
    struct libbind_error *error;
    struct libbind_policy *site;
    struct libbind_policy *policy;
    struct libbind_step *step;
    struct libbind_node *node;
    struct libbind_ledger *ledger;
    struct libbind_plan *plan;
    struct libbind_claims *claims;
    char **variables;
    char **environment;
    char *texts[RESULTS];
};

/* `loaded` is the request's fixture, which stays the caller's. Returns 0 or -1. */
int launch_run(struct launch *launch, const struct request *request,
               const struct libbind_node *loaded);

/* Returns all that a launch gave, as text for the caller to free. */
char *launch_describe(const struct launch *launch);

unsigned launch_warnings(const struct launch *launch);

void launch_clear(struct launch *launch);
