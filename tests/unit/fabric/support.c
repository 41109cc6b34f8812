#include "support.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RESULTS = 64
};

static struct result results[MAX_RESULTS];
static unsigned result_count;
static struct libbind_claims *kept_claims;

/* Once, as loading takes far longer than planning. */
static hwloc_topology_t load_topology(void)
{
    static hwloc_topology_t topology;

    if (!topology)
        assert_false(hwloc_topology_init(&topology) ||
                     hwloc_topology_set_xml(topology, getenv("TOPOLOGY")) ||
                     hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) ||
                     hwloc_topology_load(topology));
    return topology;
}

static struct libbind_node *make_node(const struct request *request)
{
    struct libbind_node *node = libbind_node_from_hwloc(load_topology(), NULL);
    unsigned units = request->contexts[2] ? 3 : 2;

    assert_non_null(node);
    if (request->contexts_unknown)
        return node;
    assert_int_equal(libbind_node_set_contexts(node, request->contexts, units, NULL), 0);
    if (request->twin_units)
        node->adapters[node->units[1].adapter].slot = node->adapters[node->units[0].adapter].slot;
    for (unsigned unit = 0; unit < units; unit++)
        node->units[unit].free_contexts -= request->outside[unit];
    return node;
}

static struct libbind_step *make_step(const struct request *request)
{
    struct libbind_step *step = libbind_step_new(request->tasks, NULL);
    char name[sizeof "1.4294967295"];

    snprintf(name, sizeof name, "1.%u", result_count);
    assert_non_null(step);
    assert_false(
        libbind_step_set_text(step, LIBBIND_STEP_NAME, request->name ? request->name : name,
                              NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_CPUS, request->cpus, NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, request->program, NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_MUX, "/mux.so", NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_USER, request->user, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_NODES, most_of(request->nodes, 1), NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_MOST_TASKS, request->most_tasks, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_LAUNCHER_RANKS, request->hydra, NULL) ||
        libbind_step_set_environment(step, request->environment, NULL));
    libbind_step_set_claims(step, request->claims);
    return step;
}

/* By way of its stored form, as a ledger does. */
static void add_claim(struct libbind_claims *claims, const struct result *result)
{
    struct text record = {0};
    struct claim claim = result->plan->fabric->claim;
    struct claim copy;

    claim.name = result->step->name;
    claim.user = result->step->user;
    claim_encode_contexts(&claim, &record);
    assert_int_equal(claim_decode(record.data, record.length, &copy, NULL), 0);
    assert_int_equal(claims_add(claims, &copy, NULL), 0);
    assert_int_equal(claims_merge(claims, NULL), 0);
    text_clear(&record);
}

struct result *try_plan(struct request request)
{
    struct libbind_policy *site = libbind_policy_parse(NULL, request.site, NULL);
    struct libbind_policy *policy = libbind_policy_parse(site, request.policy, NULL);

    libbind_policy_free(site);
    assert_non_null(policy);
    assert_in_range(result_count, 0, MAX_RESULTS - 1);
    struct result *result = &results[result_count++];
    result->node = make_node(&request);
    result->step = make_step(&request);
    result->plan = request.ledger
                       ? libbind_ledger_plan(request.ledger, result->node, policy, result->step,
                                             &result->error)
                       : libbind_plan_new(result->node, policy, result->step, &result->error);
    libbind_policy_free(policy);

    const struct fabric_plan *fabric = result->plan ? result->plan->fabric : NULL;
    if (request.claims && fabric && fabric->claim.holding_count)
        add_claim(request.claims, result);
    return result;
}

struct result *must_plan(struct request request)
{
    struct result *result = try_plan(request);

    if (!result->plan)
        fail_msg("%s", complaints(result));
    return result;
}

struct libbind_claims *new_claims(void)
{
    libbind_claims_free(kept_claims);
    kept_claims = calloc(1, sizeof *kept_claims);
    assert_non_null(kept_claims);
    return kept_claims;
}

int forget_results(void **state)
{
    (void)state;
    while (result_count > 0) {
        struct result *result = &results[--result_count];

        libbind_plan_free(result->plan);
        libbind_step_free(result->step);
        libbind_node_free(result->node);
        libbind_error_free(result->error);
        text_clear(&result->text);
        *result = (struct result){0};
    }
    libbind_claims_free(kept_claims);
    kept_claims = NULL;
    return 0;
}

static void add_value(struct result *result, unsigned task, const char *name)
{
    char **variables = libbind_plan_variables(result->plan, task, NULL);

    text_add(&result->text, "%s%s", result->text.length ? " " : "", value_in(variables, name, "-"));
    free(variables);
}

const char *value_for(struct result *result, unsigned task, const char *name)
{
    text_clear(&result->text);
    add_value(result, task, name);
    return text_string(&result->text);
}

const char *values_of(struct result *result, const char *name)
{
    text_clear(&result->text);
    for (unsigned task = 0; task < result->plan->placement.task_count; task++)
        add_value(result, task, name);
    return text_string(&result->text);
}

const char *names_set(struct result *result)
{
    char **variables = libbind_plan_variables(result->plan, 0, NULL);

    text_clear(&result->text);
    for (char **variable = variables; *variable; variable++)
        if (strncmp(*variable, "LIBBIND_", strlen("LIBBIND_")) != 0)
            text_add_item(&result->text, "%.*s", (int)strcspn(*variable, "="), *variable);
    free(variables);
    return text_string(&result->text);
}

const char *complaints(struct result *result)
{
    enum libbind_note kind;
    const char *note;

    if (!result->plan)
        return libbind_error_message(result->error);
    text_clear(&result->text);
    for (unsigned i = 0; (note = libbind_plan_note(result->plan, i, &kind)); i++)
        if (kind == LIBBIND_NOTE_WARNING)
            text_add(&result->text, "%s\n", note);
    return text_string(&result->text);
}

void assert_complains(struct result *result, const char *words)
{
    if (!strstr(complaints(result), words))
        fail_msg("'%s' lacks '%s'", complaints(result), words);
}

unsigned draw(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % limit;
}
