#include "exchange.h"
#include "test.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 16,
    LONG_WAIT = 600000,
};

static bool sees_every_row(struct exchange *exchange, unsigned own)
{
    *exchange_row(exchange, own) = (unsigned char)(own + 1);
    bool complete = exchange_wait(exchange, LONG_WAIT);
    for (unsigned task = 0; task < TASKS; task++)
        complete &= *exchange_row(exchange, task) == task + 1;
    return complete;
}

TEST(every_task_sees_every_row)
{
    struct exchange *exchange = exchange_new(TASKS, 1);
    for (unsigned task = 0; task < TASKS; task++) {
        pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            _exit(!sees_every_row(exchange, task));
    }
    for (unsigned task = 0; task < TASKS; task++) {
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    exchange_free(exchange);
}

TEST(a_late_task_agrees_that_the_exchange_failed)
{
    struct exchange *exchange = exchange_new(3, 1);
    assert_false(exchange_wait(exchange, 1));
    assert_false(exchange_wait(exchange, LONG_WAIT));
    assert_false(exchange_wait(exchange, LONG_WAIT));
    exchange_free(exchange);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_sees_every_row),
        cmocka_unit_test(a_late_task_agrees_that_the_exchange_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
