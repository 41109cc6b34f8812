/* Fails each system call of binding a task on this machine. The task gets all of its binding, or
 * an error and none of it. */
#include "inject.h"
#include "support.h"

#include "base/set.h"

#include <errno.h>
#include <numaif.h>
#include <sched.h>
#include <string.h>

struct binding {
    struct set cpus;
    struct set nodes;
    long mode;
};

static struct binding binding_now(void)
{
    struct binding binding = {0};
    int mode;

    assert_int_equal(sched_getaffinity(0, sizeof binding.cpus, (cpu_set_t *)binding.cpus.words), 0);
    assert_int_equal(get_mempolicy(&mode, binding.nodes.words, MAX_CPUS, NULL, 0), 0);
    binding.mode = mode;
    return binding;
}

static void assert_binding(const struct binding *expected)
{
    struct binding now = binding_now();

    assert_memory_equal(&now, expected, sizeof now);
}

static void restore(const struct binding *binding)
{
    const cpu_set_t *cpus = (const cpu_set_t *)binding->cpus.words;

    assert_int_equal(sched_setaffinity(0, sizeof binding->cpus, cpus), 0);
    assert_int_equal(set_mempolicy((int)binding->mode, binding->nodes.words, MAX_MEMORY_NODES), 0);
}

static void sweep_plan(const struct libbind_plan *plan, struct fault fault)
{
    struct binding before = binding_now();

    assert_int_equal(libbind_plan_apply(plan, 0), 0);

    struct binding planned = binding_now();
    unsigned long spared = 0;
    for (bool reached = true; reached; spared++) {
        restore(&before);
        inject_start(fault, spared);
        int result = libbind_plan_apply(plan, 0);
        reached = inject_stop();

        assert_int_equal(result, reached ? fault.cause : 0);
        /* Where every call fails, so does the one that would put the mask back. */
        if (!reached || !fault.lasting)
            assert_binding(reached ? &before : &planned);
    }
    restore(&before);
    assert_true(fault.resource == ALLOCATION ? spared == 1 : spared > 2);
}

static void sweep_policy(const struct libbind_node *node, const struct libbind_step *step,
                         const char *text)
{
    struct libbind_policy *policy = libbind_policy_parse(NULL, text, NULL);
    struct libbind_plan *plan = libbind_plan_new(node, policy, step, NULL);

    assert_non_null(plan);
    sweep_plan(plan, (struct fault){.resource = ALLOCATION});
    sweep_plan(plan, (struct fault){SYSTEM_CALL, ENOMEM, false});
    sweep_plan(plan, (struct fault){SYSTEM_CALL, ENOMEM, true});
    libbind_plan_free(plan);
    libbind_policy_free(policy);
}

static void a_binding_is_whole_or_absent(void **state)
{
    static const char *const policies[] = {"mem=local", "mem=prefer", "mem=bind", "mem=interleave"};
    struct libbind_node *node = discover(NULL);
    struct libbind_step *step = libbind_step_new(2, NULL);

    (void)state;
    assert_int_equal(libbind_step_inherit(step, NULL), 0);
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        sweep_policy(node, step, policies[i]);
    libbind_step_free(step);
    libbind_node_free(node);
}

/* A step must not be taken to have more CPUs or memory nodes than it has. */
static void inheriting_fails_aloud(void **state)
{
    (void)state;
    for (enum resource resource = ALLOCATION; resource <= SYSTEM_CALL; resource++) {
        bool reached = true;

        for (unsigned long spared = 0; reached; spared++) {
            struct libbind_error *error = NULL;
            struct libbind_step *step = libbind_step_new(1, NULL);

            inject_start((struct fault){resource, ENOMEM, false}, spared);
            int result = libbind_step_inherit(step, &error);
            reached = inject_stop();
            libbind_step_free(step);
            assert_int_equal(result, reached ? -1 : 0);
            if (reached)
                assert_error(error, LIBBIND_ERROR_MEMORY, "memory");
        }
    }
}

static int intercept(void **state)
{
    (void)state;
    return intercept_system_calls() ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_binding_is_whole_or_absent),
        cmocka_unit_test(inheriting_fails_aloud),
    };

    return cmocka_run_group_tests(tests, intercept, NULL);
}
