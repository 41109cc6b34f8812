/* Holds seeded plans to the promises.
 *
 *     test-properties [PLANS [FIRST_SEED]]
 *
 * A failure names its seed, and `test-properties 1 SEED` repeats it. */
#include "promises.h"
#include "random-job.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned long plans = 10000;
static unsigned long first_seed = 1;

static unsigned pick_tasks(const struct libbind_node *node, uint64_t *seed)
{
    const unsigned most[] = {4, 2 * MOST_GPUS, node->core_count, 3 * node->cpu_count};

    return pick(seed, 1, most[pick(seed, 0, COUNT_OF(most) - 1)]);
}

/* Returns whether there was a plan. */
static bool try_seed(unsigned long number, bool any_policy)
{
    static struct random_node made;
    uint64_t seed = number;
    struct libbind_error *error = NULL;

    random_node_make(&made, &seed);

    struct libbind_step *step = libbind_step_new(pick_tasks(&made.node, &seed), NULL);
    char *cpus = random_cpus(&made.node, &seed);
    char *words = any_policy ? random_policy(&seed) : NULL;
    struct libbind_policy *policy = libbind_policy_parse(NULL,
                                                         any_policy          ? words
                                                         : pick(&seed, 0, 1) ? "auto"
                                                                             : "gpu=split",
                                                         NULL);

    assert_int_equal(libbind_step_set_text(step, LIBBIND_STEP_CPUS, cpus, NULL), 0);
    if (any_policy && !pick(&seed, 0, 2))
        step->cpus_per_task = pick(&seed, 1, 5);

    char *claimed = any_policy ? random_cpus(&made.node, &seed) : NULL;
    struct libbind_claims *claims = make_claims(claimed, claimed ? "0,2" : NULL);
    libbind_step_set_claims(step, claims);

    struct libbind_plan *plan = libbind_plan_new(&made.node, policy, step, &error);
    bool planned = plan != NULL;
    if (!plan && (!any_policy || libbind_error_code(error) != LIBBIND_ERROR_UNMET))
        fail_msg("seed %lu is refused: %s", number, libbind_error_message(error));

    const char *broken = !plan ? NULL : any_policy ? broken_rule(plan) : broken_promise(plan);
    if (broken) {
        (void)fputs(libbind_plan_table(plan, NULL), stderr);
        fail_msg("seed %lu breaks '%s'", number, broken);
    }
    libbind_error_free(error);
    libbind_plan_free(plan);
    libbind_policy_free(policy);
    libbind_step_free(step);
    libbind_claims_free(claims);
    free(claimed);
    free(words);
    free(cpus);
    return planned;
}

static void auto_and_split_keep_every_promise(void **state)
{
    (void)state;
    for (unsigned long i = 0; i < plans; i++)
        try_seed(first_seed + i, false);
}

static void any_policy_keeps_the_rules(void **state)
{
    unsigned long planned = 0;

    (void)state;
    for (unsigned long i = 0; i < plans; i++)
        planned += try_seed(first_seed + i, true);
    assert_true(planned >= plans / 2);
}

static void sizes_spares_tiles_and_claims_keep_theirs(void **state)
{
    static struct job job;
    unsigned long planned = 0;

    (void)state;
    for (unsigned long seed = first_seed; seed < first_seed + plans; seed++) {
        random_job_make(&job, seed);

        struct planned result = plan_job(&job);
        const char *broken = broken_job_rule(&job, result.plan);
        if (broken) {
            (void)fputs(result.plan ? libbind_plan_table(result.plan, NULL)
                                    : libbind_error_message(result.error),
                        stderr);
            fail_msg("seed %lu breaks '%s'", seed, broken);
        }
        planned += result.plan != NULL;
        planned_free(&result);
    }
    assert_true(planned >= plans / 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_and_split_keep_every_promise),
        cmocka_unit_test(any_policy_keeps_the_rules),
        cmocka_unit_test(sizes_spares_tiles_and_claims_keep_theirs),
    };

    if (argc > 1)
        plans = strtoul(argv[1], NULL, 10);
    if (argc > 2)
        first_seed = strtoul(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
