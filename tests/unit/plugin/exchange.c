#include "exchange.h"
#include "test.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 16,
    LONG_WAIT = 600,
};

/* The planner hands each task the next one's GPU. */
static bool gets_its_neighbours_row(struct exchange *exchange, unsigned own)
{
    set_add(&exchange_row(exchange, own)->gpus, own);

    enum outcome outcome = exchange_wait(exchange, own, LONG_WAIT);
    if (outcome == OUTCOME_PENDING && exchange_gather(exchange, LONG_WAIT)) {
        for (unsigned task = 0; task < TASKS; task++) {
            unsigned gpu = set_next(&exchange_row(exchange, (task + 1) % TASKS)->gpus, 0);
            exchange_put(exchange, task, &gpu, sizeof gpu);
        }
        outcome = exchange_settle(exchange, own, OUTCOME_BIND);
    }

    unsigned gpu;
    return outcome == OUTCOME_BIND && exchange_size(exchange, own) == sizeof gpu &&
           exchange_get(exchange, own, &gpu, sizeof gpu) && gpu == (own + 1) % TASKS;
}

TEST(one_task_plans_for_all)
{
    struct exchange *exchange = exchange_new(TASKS);
    for (unsigned task = TASKS; task-- > 0;) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            _exit(!gets_its_neighbours_row(exchange, task));
    }
    for (unsigned task = 0; task < TASKS; task++) {
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    exchange_free(exchange);
}

TEST(nobody_waits_for_a_dead_task)
{
    struct exchange *exchange = exchange_new(3);
    exchange_task_ended(exchange, 0);
    exchange_task_ended(exchange, 2);
    assert_int_equal(exchange_wait(exchange, 1, LONG_WAIT), OUTCOME_PENDING);
    assert_true(exchange_gather(exchange, LONG_WAIT));
    exchange_free(exchange);
}

TEST(another_task_plans_for_a_late_first_one)
{
    struct exchange *exchange = exchange_new(2);
    assert_int_equal(exchange_wait(exchange, 1, LONG_WAIT), OUTCOME_PENDING);
    assert_false(exchange_gather(exchange, 0));
    assert_int_equal(exchange_settle(exchange, 1, OUTCOME_BIND), OUTCOME_BIND);
    assert_int_equal(exchange_wait(exchange, 0, LONG_WAIT), OUTCOME_BIND);
    exchange_free(exchange);
}

TEST(all_agree_when_the_planner_dies_or_stands_still)
{
    for (int dies = 0; dies < 2; dies++) {
        struct exchange *exchange = exchange_new(2);
        assert_int_equal(exchange_wait(exchange, 0, LONG_WAIT), OUTCOME_PENDING);
        if (dies)
            exchange_task_ended(exchange, 0);
        assert_int_equal(exchange_wait(exchange, 1, dies ? LONG_WAIT : 1), OUTCOME_LOST);
        exchange_put(exchange, 0, &dies, sizeof dies);
        assert_int_equal(exchange_settle(exchange, 0, OUTCOME_BIND), OUTCOME_LOST);
        exchange_free(exchange);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_task_plans_for_all),
        cmocka_unit_test(nobody_waits_for_a_dead_task),
        cmocka_unit_test(another_task_plans_for_a_late_first_one),
        cmocka_unit_test(all_agree_when_the_planner_dies_or_stands_still),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
