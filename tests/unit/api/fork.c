/* Applying a plan between fork() and exec(), while the parent's other threads are planning. */
#include "allocations.h"

#include <errno.h>
#include <libbind.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    THREADS = 2,
    TASKS = 16,
    CHILD_SECONDS = 60,
};

enum child_failure {
    CHILD_UNBOUND = 10,
    CHILD_ALLOCATED,
    CHILD_NOT_RUN,
};

static struct libbind_node *node;
static struct libbind_policy *policy;
static struct libbind_step *step;
static struct libbind_plan *plan;
static atomic_bool stopping;

static int make_plan(void **state)
{
    (void)state;
    node = libbind_node_discover(NULL, NULL);
    policy = libbind_policy_parse(NULL, "mem=bind", NULL);
    step = libbind_step_new(TASKS, NULL);
    if (node && policy && step && libbind_step_inherit(step, NULL) == 0)
        plan = libbind_plan_new(node, policy, step, NULL);
    return plan ? 0 : -1;
}

static int free_plan(void **state)
{
    (void)state;
    libbind_plan_free(plan);
    libbind_step_free(step);
    libbind_policy_free(policy);
    libbind_node_free(node);
    return 0;
}

static void *keep_planning(void *unused)
{
    while (!stopping)
        libbind_plan_free(libbind_plan_new(node, policy, step, NULL));
    return unused;
}

/* Returns the exit status of a child that checks its own mask after exec(). */
static int run_task(unsigned task)
{
    char *cpus = libbind_plan_task(plan, task, LIBBIND_TASK_CPUS, NULL);
    char *pattern;
    assert_true(asprintf(&pattern, "Cpus_allowed_list:\t%s", cpus) > 0);
    char *command[] = {"grep", "-qxF", pattern, "/proc/self/status", NULL};
    char **environment = libbind_plan_environment(plan, task, NULL);
    assert_non_null(environment);

    pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS);
        unsigned long before = allocations();
        if (libbind_plan_apply(plan, task) != 0)
            _exit(CHILD_UNBOUND);
        if (allocations() != before)
            _exit(CHILD_ALLOCATED);
        execvpe(command[0], command, environment);
        _exit(CHILD_NOT_RUN);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    free(environment);
    free(pattern);
    free(cpus);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void children_of_a_threaded_parent_are_bound_without_allocating(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_planning, NULL), 0);
    int status = 0;
    for (unsigned task = 0; status == 0 && task < TASKS; task++)
        status = run_task(task);
    stopping = true;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(status, 0);
}

static void the_count_sees_the_library_allocate(void **state)
{
    (void)state;
    unsigned long before = allocations();
    free(libbind_plan_variables(plan, 0, NULL));
    assert_true(allocations() > before);
}

static void a_task_past_the_last_changes_nothing(void **state)
{
    (void)state;
    cpu_set_t before;
    cpu_set_t after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(libbind_plan_apply(plan, TASKS), EINVAL);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(children_of_a_threaded_parent_are_bound_without_allocating),
        cmocka_unit_test(the_count_sees_the_library_allocate),
        cmocka_unit_test(a_task_past_the_last_changes_nothing),
    };
    return cmocka_run_group_tests(tests, make_plan, free_plan);
}
