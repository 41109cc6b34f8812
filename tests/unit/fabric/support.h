/* Plans for a node of two sockets, each with 4 cores, 8 CPUs and a unit: the file in $TOPOLOGY. */
#pragma once

#include "../common.h"
#include "plan/fabric/budget.h"
#include "plan/plan.h"

struct request {
    unsigned contexts[3]; /* a third unit is beside both sockets */
    unsigned outside[3];  /* the contexts now in use */
    unsigned tasks;
    const char *site;
    const char *policy;
    char *environment[4];
    const char *cpus;
    const char *name; /* a new one if NULL */
    const char *program;
    unsigned user;
    unsigned nodes; /* 1 if 0 */
    unsigned most_tasks;
    bool contexts_unknown;
    bool twin_units; /* both are beside the first socket */
    bool hydra;
    struct libbind_claims *claims; /* planned round, and added to */
    struct libbind_ledger *ledger;
};

struct result {
    struct libbind_node *node;
    struct libbind_step *step;
    struct libbind_plan *plan; /* NULL if refused */
    struct libbind_error *error;
    struct text text;
};

/* The result lasts until forget_results(), which is a cmocka teardown. */
struct result *try_plan(struct request request);
struct result *must_plan(struct request request);
int forget_results(void **state);
#define FABRIC_TEST(name) cmocka_unit_test_teardown(name, forget_results)
#define PLAN(...) must_plan((struct request){__VA_ARGS__})
#define TRY(...) try_plan((struct request){__VA_ARGS__})

/* It too lasts until forget_results(). */
struct libbind_claims *new_claims(void);

/* Each returns text that lasts until the next such call on `result`. */

/* Returns "-" for a variable that is left alone. */
const char *value_for(struct result *result, unsigned task, const char *name);
/* Returns every task's value, separated by spaces. */
const char *values_of(struct result *result, const char *name);
/* Returns the names of the first task's variables, separated by commas. */
const char *names_set(struct result *result);
/* Returns the warnings, a line each, or the refusal. */
const char *complaints(struct result *result);

void assert_complains(struct result *result, const char *words);

/* Returns a number below `limit`, and advances `seed`. */
unsigned draw(uint64_t *seed, unsigned limit);
