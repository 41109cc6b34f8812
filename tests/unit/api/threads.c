/* Planning from several threads. library.bats also runs this under ThreadSanitizer. */
#include <libbind.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    THREADS = 4,
    ROUNDS = 5,
    TASKS = 24,
};

static const char machine[] = "pack:2 [numa] l3:2 core:4 pu:2";
static const char words[] = "reserve=1:numa,omp=pin,mem=bind";

/* A thread makes for itself whichever of these is NULL. */
struct inputs {
    const struct libbind_node *node;
    const struct libbind_policy *policy;
    const struct libbind_step *step;
    const struct libbind_plan *plan;
};

static void put(FILE *stream, char *text)
{
    fputs(text ? text : "(failed)", stream);
    free(text);
}

/* Returns all that the library says of a plan. */
static char *describe(const struct libbind_plan *plan)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    put(stream, libbind_plan_table(plan, NULL));
    put(stream, libbind_plan_svg(plan, NULL));
    for (unsigned task = 0; task < TASKS; task++) {
        put(stream, libbind_plan_task(plan, task, LIBBIND_TASK_CPUS, NULL));
        char **environment = libbind_plan_environment(plan, task, NULL);
        for (char **variable = environment; variable && *variable; variable++)
            fputs(*variable, stream);
        free(environment);
    }
    fclose(stream);
    return text;
}

static void *plan_and_describe(void *argument)
{
    const struct inputs *given = argument;
    if (given->plan)
        return describe(given->plan);

    struct libbind_node *node = given->node ? NULL : libbind_node_load(machine, NULL);
    struct libbind_policy *policy = given->policy ? NULL : libbind_policy_parse(NULL, words, NULL);
    struct libbind_step *step = given->step ? NULL : libbind_step_new(TASKS, NULL);
    struct libbind_plan *plan =
        libbind_plan_new(node ? node : given->node, policy ? policy : given->policy,
                         step ? step : given->step, NULL);
    char *text = plan ? describe(plan) : NULL;
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_policy_free(policy);
    libbind_node_free(node);
    return text;
}

static void assert_threads_agree_with_one(struct inputs inputs)
{
    char *expected = plan_and_describe(&(struct inputs){0});
    assert_non_null(expected);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, plan_and_describe, &inputs), 0);
        for (int i = 0; i < THREADS; i++) {
            void *text;
            assert_int_equal(pthread_join(threads[i], &text), 0);
            assert_non_null(text);
            assert_string_equal(text, expected);
            free(text);
        }
    }
    free(expected);
}

static void threads_plan_with_their_own_objects(void **state)
{
    (void)state;
    assert_threads_agree_with_one((struct inputs){0});
}

static void threads_share_the_inputs_and_the_plan(void **state)
{
    (void)state;
    struct libbind_node *node = libbind_node_load(machine, NULL);
    struct libbind_policy *policy = libbind_policy_parse(NULL, words, NULL);
    struct libbind_step *step = libbind_step_new(TASKS, NULL);
    assert_threads_agree_with_one((struct inputs){.node = node, .policy = policy, .step = step});

    struct libbind_plan *plan = libbind_plan_new(node, policy, step, NULL);
    assert_non_null(plan);
    assert_threads_agree_with_one((struct inputs){.plan = plan});
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_policy_free(policy);
    libbind_node_free(node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_plan_with_their_own_objects),
        cmocka_unit_test(threads_share_the_inputs_and_the_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
