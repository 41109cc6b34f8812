#include "support.h"

#include "claims/claims.h"

#include <stdlib.h>
#include <string.h>

static struct libbind_node *load(const char *topology)
{
    struct text path = {0};

    text_add(&path, "%s%s", strstr(topology, ".xml") ? FIXTURES_DIR "/" : "", topology);

    struct libbind_node *node = libbind_node_load(text_string(&path), NULL);
    text_clear(&path);
    assert_non_null(node);
    return node;
}

static int set_mask(struct libbind_step *step, unsigned task, const char *list,
                    struct libbind_error **error)
{
    struct set mask;

    return set_parse(&mask, list, MAX_CPUS, "mask", error) ||
           libbind_step_set_task_mask(step, task, &mask, sizeof mask, error);
}

static void set_for_each_task(struct libbind_step *step, const char *lists,
                              int (*set)(struct libbind_step *, unsigned, const char *,
                                         struct libbind_error **))
{
    char *copy = lists ? strdup(lists) : NULL;
    unsigned task = 0;

    for (char *rest = copy; rest;)
        assert_int_equal(set(step, task++, strsep(&rest, " "), NULL), 0);
    free(copy);
}

static void describe_launch(struct libbind_step *step, const struct request *request)
{
    const char *kept_by = request->kept_by && *request->kept_by ? request->kept_by : NULL;

    assert_false(
        libbind_step_set_text(step, LIBBIND_STEP_DOUBT, request->doubt, NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_KEPT_BY, kept_by, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_KEEP_CPUS, request->kept_by != NULL, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_JOB_CPUS, request->job_cpus, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_CPUS_PER_GPU, request->cpus_per_gpu, NULL));
    set_for_each_task(step, request->masks, set_mask);
    set_for_each_task(step, request->gpus, libbind_step_set_task_gpus);
}

static void add_claims(struct libbind_claims *claims, enum claim_list kind, const char *lists)
{
    char *copy = lists ? strdup(lists) : NULL;

    for (char *rest = copy; rest && *rest;) {
        struct claim claim = {.name = strdup("another")};

        claim.lists[kind] = strdup(strsep(&rest, " "));
        assert_int_equal(claims_add(claims, &claim, NULL), 0);
    }
    free(copy);
}

struct libbind_claims *make_claims(const char *cpus, const char *gpus)
{
    struct libbind_claims *claims = calloc(1, sizeof *claims);

    add_claims(claims, CLAIM_CPUS, cpus);
    add_claims(claims, CLAIM_GPUS, gpus);
    return claims;
}

struct planned plan_request(struct request request)
{
    struct libbind_policy *site = libbind_policy_parse(NULL, request.site, NULL);
    struct libbind_policy *policy = libbind_policy_parse(site, request.policy, NULL);
    struct libbind_step *step = libbind_step_new(request.tasks, NULL);
    struct planned planned = {.node = load(request.topology), .step = step};

    assert_true(site && policy && step);
    assert_false(
        libbind_step_set_text(step, LIBBIND_STEP_CPUS, request.cpus, NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_RESERVE, request.reserve, NULL) ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, request.program, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_CPUS_PER_TASK, request.cpus_per_task, NULL) ||
        libbind_step_set_number(step, LIBBIND_STEP_THREADS_PER_CORE, request.threads_per_core,
                                NULL) ||
        libbind_step_set_environment(step, request.environment, NULL));
    describe_launch(step, &request);
    planned.claims = make_claims(request.claimed_cpus, request.claimed_gpus);
    libbind_step_set_claims(step, planned.claims);
    policy->by_default = request.by_default;
    if (request.adjust)
        request.adjust(step);
    planned.plan = libbind_plan_new(planned.node, policy, step, &planned.error);
    libbind_policy_free(policy);
    libbind_policy_free(site);
    return planned;
}

void planned_free(struct planned *planned)
{
    libbind_plan_free(planned->plan);
    libbind_error_free(planned->error);
    libbind_step_free(planned->step);
    libbind_claims_free(planned->claims);
    libbind_node_free(planned->node);
}

static unsigned count_tasks(const struct planned *planned)
{
    if (!planned->plan)
        fail_msg("refused: %s", libbind_error_message(planned->error));
    return libbind_plan_tasks(planned->plan);
}

void assert_tasks(const struct planned *planned, enum libbind_task_field field,
                  const char *expected)
{
    struct text all = {0};

    for (unsigned task = 0; task < count_tasks(planned); task++) {
        char *value = libbind_plan_task(planned->plan, task, field, NULL);

        text_add(&all, "%s%s", task ? " " : "", value);
        free(value);
    }
    assert_string_equal(text_string(&all), expected);
    text_clear(&all);
}

void assert_plans(struct request request, enum libbind_task_field field, const char *expected)
{
    struct planned planned = plan_request(request);

    assert_tasks(&planned, field, expected);
    planned_free(&planned);
}

void assert_says(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" does not say \"%s\"", text, part);
}

void assert_table_says(const char *part, struct request request)
{
    struct planned planned = plan_request(request);
    char *table = libbind_plan_table(planned.plan, NULL);

    assert_says(table, part);
    free(table);
    planned_free(&planned);
}

void assert_thread_counts(struct request request, const char *expected)
{
    struct planned planned = plan_request(request);
    struct text all = {0};

    for (unsigned task = 0; task < count_tasks(&planned); task++)
        text_add(&all, "%s%u", task ? " " : "", libbind_plan_threads(planned.plan, task));
    assert_string_equal(text_string(&all), expected);
    text_clear(&all);
    planned_free(&planned);
}

void assert_values(struct request request, const char *name, const char *expected)
{
    struct planned planned = plan_request(request);
    struct text all = {0};

    for (unsigned task = 0; task < count_tasks(&planned); task++) {
        char **environment = libbind_plan_environment(planned.plan, task, NULL);

        text_add(&all, "%s%s", task ? " " : "", value_in(environment, name, "-"));
        free(environment);
    }
    assert_string_equal(text_string(&all), expected);
    text_clear(&all);
    planned_free(&planned);
}

void assert_refused(struct request request, enum libbind_code code, const char *says)
{
    struct planned planned = plan_request(request);

    assert_null(planned.plan);
    assert_int_equal(libbind_error_code(planned.error), code);
    assert_says(libbind_error_message(planned.error), says);
    planned_free(&planned);
}

void assert_variable(const struct planned *planned, unsigned task, const char *name,
                     const char *expected)
{
    char **environment = libbind_plan_environment(planned->plan, task, NULL);

    assert_string_equal(value_in(environment, name, "(unset)"), expected ? expected : "(unset)");
    free(environment);
}
