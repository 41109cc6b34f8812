/* The masks, memory and GPUs that each policy word gives. */
#include "support.h"

#include <stdlib.h>

/* Core N has CPUs 2N and 2N+1. */
#define TWO_BY_FOUR "pack:2 [numa] l3:2 core:2 pu:2"
#define ASSERT_NODES(expected, ...)                                                                \
    assert_plans(REQUEST(__VA_ARGS__), LIBBIND_TASK_MEMORY_NODES, expected)

static void auto_spreads_and_compact_fills(void **state)
{
    (void)state;
    ASSERT_CPUS("0-15", TWO_BY_FOUR, .tasks = 1);
    ASSERT_CPUS("0-3 4-7 8-11", TWO_BY_FOUR, .tasks = 3);
    ASSERT_CPUS("0-1 2-3 4-5 6-7 8-9", TWO_BY_FOUR, .tasks = 5, .policy = "compact");
    ASSERT_CPUS("0 1 2 3 4-5 6-7 8-9 10-11 12-13 14-15", TWO_BY_FOUR, .tasks = 10,
                .policy = "compact");
    ASSERT_CPUS("0-1 2-3 4-7", "pack:2 numa:4 core:1 pu:1", .tasks = 3);
    ASSERT_CPUS("0-1 2-4 5-7", "pack:8 [numa] core:1 pu:1", .tasks = 3);
    ASSERT_CPUS("0 0 1 2 3", "core:2 pu:2", .tasks = 5);
    ASSERT_CPUS("0 0 1 2 2 3", "core:2 pu:2", .tasks = 6);
}

static void ties_go_to_the_emptier_package(void **state)
{
    (void)state;
    ASSERT_NODES("0 0 1 2 3 3 4 5", "pack:2 group:3 [numa] core:32 pu:2", .tasks = 8);
    ASSERT_NODES("0 1 4 5", "pack:2 group:4 [numa] core:4 pu:1", .tasks = 4, .policy = "threads=2");
    ASSERT_CPUS("0 0 1 2 2 3", "pack:2 group:2 [numa] core:1 pu:1", .tasks = 6);
    ASSERT_NODES("0 0 1 3 4 5", "pack:2 group:3 [numa] core:2 pu:1", .tasks = 6,
                 .cpus = "0-3,6-11");
}

static void threads_is_a_size_in_cores(void **state)
{
    (void)state;
    ASSERT_CPUS("0-3 8-11", TWO_BY_FOUR, .tasks = 2, .policy = "threads=2");
    ASSERT_CPUS("0-1 8-9", TWO_BY_FOUR, .tasks = 2, .policy = "threads=2,smt=2");
    ASSERT_CPUS("0,2,4,6,8", TWO_BY_FOUR, .tasks = 1, .policy = "threads=5,smt=1");
    ASSERT_CPUS("0 0 1", "core:2 pu:1", .tasks = 3, .policy = "threads=1");
    ASSERT_THREADS("4 4", TWO_BY_FOUR, .tasks = 2);
    ASSERT_THREADS("8 8", TWO_BY_FOUR, .tasks = 2, .policy = "smt=2");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 4, .policy = "threads=4"), LIBBIND_ERROR_UNMET,
                   "needs 16 cores; the step has 8. Use threads=2, add smt=2");
}

static void cpus_per_task_is_a_size_in_cpus(void **state)
{
    (void)state;
    ASSERT_CPUS("0-2 8-10", TWO_BY_FOUR, .tasks = 2, .cpus_per_task = 3);
    ASSERT_CPUS("0-2 3-5", "core:3 pu:2", .tasks = 2, .cpus_per_task = 3);
    ASSERT_CPUS("0 1 2", "core:2 pu:2", .tasks = 3, .cpus_per_task = 1);
    ASSERT_CPUS("0,2 8,10", TWO_BY_FOUR, .tasks = 2, .cpus_per_task = 2, .threads_per_core = 1);
    ASSERT_CPUS("0 0 1", "core:2 pu:1", .tasks = 3, .cpus_per_task = 2);
    ASSERT_THREADS("2 2 2", "core:2 pu:1", .tasks = 3, .cpus_per_task = 2);
    ASSERT_THREADS("4 4", TWO_BY_FOUR, .tasks = 2, .cpus_per_task = 8, .policy = "smt=1");
}

static void bind_widens_and_order_renumbers(void **state)
{
    (void)state;
    ASSERT_CPUS("0-3 8-11", TWO_BY_FOUR, .tasks = 2, .policy = "threads=1,bind=l3");
    ASSERT_CPUS("2-7 2-7 2-7 8-9", TWO_BY_FOUR, .tasks = 4, .cpus = "2-9", .policy = "bind=numa");
    ASSERT_CPUS("0-15 0-15", TWO_BY_FOUR, .tasks = 2, .policy = "bind=node");
    ASSERT_THREADS("4 4", TWO_BY_FOUR, .tasks = 2, .policy = "bind=node");
    ASSERT_CPUS("0-3 8-11 4-7 12-15", TWO_BY_FOUR, .tasks = 4, .policy = "order=cyclic");
}

static void words_narrow_the_steps_cpus(void **state)
{
    (void)state;
    ASSERT_CPUS("4-7", TWO_BY_FOUR, .tasks = 1, .cpus = "0-7", .policy = "cpus=4-11");
    ASSERT_CPUS("8-11 12-15", TWO_BY_FOUR, .tasks = 2, .policy = "numa=1");
    ASSERT_CPUS("2-15", TWO_BY_FOUR, .tasks = 1, .policy = "reserve=1");
    ASSERT_CPUS("2-3,6-7 10-11,14-15", TWO_BY_FOUR, .tasks = 2, .policy = "reserve=1:l3");
    ASSERT_CPUS("2-7", TWO_BY_FOUR, .tasks = 1, .cpus = "2-7", .policy = "reserve=1:socket");
    ASSERT_CPUS("0-7", "hybrid.xml", .tasks = 1, .policy = "cores=performance");
    ASSERT_CPUS("8-15", "hybrid.xml", .tasks = 1, .policy = "cores=efficiency");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 1, .cpus = "0-3", .policy = "cpus=6-7"),
                   LIBBIND_ERROR_UNMET, "cpus=6-7 leaves the step no CPU: it has CPUs 0-3");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 1, .cpus = "0-3", .policy = "numa=1"),
                   LIBBIND_ERROR_UNMET, "beside NUMA node 0");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 1, .policy = "cores=efficiency"),
                   LIBBIND_ERROR_UNMET, "cores=efficiency");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 1, .cpus = "99"), LIBBIND_ERROR_UNMET, "0-15");
}

static void the_sites_cores_cannot_be_taken_back(void **state)
{
    (void)state;
    ASSERT_CPUS("2-15", TWO_BY_FOUR, .tasks = 1, .reserve = "1", .policy = "reserve=0");
    ASSERT_CPUS("2-15", TWO_BY_FOUR, .tasks = 1, .reserve = "1", .policy = "off");
    ASSERT_CPUS("0-1", TWO_BY_FOUR, .tasks = 1, .reserve = "1", .cpus = "0-1");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 1, .reserve = "1", .policy = "cpus=0"),
                   LIBBIND_ERROR_UNMET, "2-15");
}

static void allow_node_one(struct libbind_step *step)
{
    assert_int_equal(libbind_step_set_text(step, LIBBIND_STEP_MEMORY, "1", NULL), 0);
}

static void memory_is_ordinary_and_near(void **state)
{
    (void)state;
    ASSERT_NODES("0-1", TWO_BY_FOUR, .tasks = 1);
    ASSERT_NODES("0 1", "memory-kinds.xml", .tasks = 2, .policy = "mem=bind");
    ASSERT_NODES("0-1 0-1", "memory-kinds.xml", .tasks = 2, .policy = "mem=interleave");
    ASSERT_NODES("0,7", "memory-kinds.xml", .tasks = 1, .policy = "mem=interleave,numa=0,7");
    ASSERT_NODES("2 3", "memory-kinds.xml", .tasks = 2, .policy = "mem=hbm");
    ASSERT_NODES("3", "memory-kinds.xml", .tasks = 1, .policy = "mem=bind,numa=3");
    ASSERT_NODES("1 1", TWO_BY_FOUR, .tasks = 2, .adjust = allow_node_one);
    assert_plans(REQUEST(TWO_BY_FOUR, .tasks = 1, .policy = "mem=hbm"), LIBBIND_TASK_MEMORY_POLICY,
                 "local");
}

static void assert_memory(const char *expected, const char *policy)
{
    ASSERT_SAYS(expected, "memory-kinds.xml", .tasks = 1, .policy = policy);
}

static void pages_go_to_the_nodes_that_numa_names(void **state)
{
    (void)state;
    assert_memory("  local 0\n", "numa=0");
    assert_memory("  local 0\n", "numa=0,2");
    assert_memory("  prefer 2\n", "numa=2");
    assert_memory("  prefer 7\n", "numa=7");
    assert_memory("  bind 7\n", "numa=7,mem=bind");
    assert_memory("  off\n", "numa=7,mem=off");
}

static void bind_crosswise(struct libbind_step *step)
{
    assert_int_equal(libbind_step_set_task_cpus(step, 0, "5,13", NULL), 0);
    assert_int_equal(libbind_step_set_task_cpus(step, 1, "1", NULL), 0);
}

static void the_rest_fits_round_the_users_masks(void **state)
{
    struct planned planned = plan_request(REQUEST(
        "small-gpu.xml", .tasks = 2, .policy = "gpu=1,smt=1,compact", .adjust = bind_crosswise));

    (void)state;
    assert_tasks(&planned, LIBBIND_TASK_CPUS, "5,13 1");
    assert_tasks(&planned, LIBBIND_TASK_MEMORY_NODES, "1 0");
    assert_variable(&planned, 0, "CUDA_VISIBLE_DEVICES", "2");
    assert_variable(&planned, 1, "CUDA_VISIBLE_DEVICES", "0");
    planned_free(&planned);
}

static void bind_gpus(struct libbind_step *step)
{
    assert_false(libbind_step_set_task_gpus(step, 0, "3", NULL) ||
                 libbind_step_set_task_gpus(step, 1, "0", NULL) ||
                 libbind_step_set_task_gpus(step, 2, "3", NULL));
}

static void tasks_run_beside_their_gpus(void **state)
{
    (void)state;
    ASSERT_CPUS("48-63 32-47 16-31 0-15", "perlmutter.xml", .tasks = 4, .policy = "smt=1,gpu=all");
    ASSERT_CPUS("48-63 32-47 16-31 0-15", "perlmutter.xml", .tasks = 4,
                .policy = "smt=1,gpu=split,order=gpu");
    ASSERT_CPUS("0-15 16-31 32-47 48-63", "perlmutter.xml", .tasks = 4,
                .policy = "smt=1,gpu=split");
    ASSERT_CPUS("4-5 0-3 6-7", "small-gpu.xml", .tasks = 3, .policy = "smt=1", .adjust = bind_gpus);
    /* One GPU's cores are a quarter of what a lone task is owed, and that costs too much. */
    ASSERT_CPUS("0-63", "perlmutter.xml", .tasks = 1, .policy = "smt=1,gpu=1");
}

static void only_gpu_one(struct libbind_step *step)
{
    assert_int_equal(libbind_step_set_text(step, LIBBIND_STEP_GPUS, "1", NULL), 0);
}

static void a_size_too_large_for_a_gpus_cores_still_takes_them_in(void **state)
{
    (void)state;
    ASSERT_CPUS("52-63", "frontier.xml", .tasks = 1, .policy = "smt=1,threads=12,gpu=1",
                .adjust = only_gpu_one);
    ASSERT_CPUS("32-51", "perlmutter.xml", .tasks = 1, .policy = "smt=1,threads=20,gpu=1",
                .adjust = only_gpu_one);
    ASSERT_CPUS("44-63 24-43", "perlmutter.xml", .tasks = 2, .cpus_per_task = 20,
                .policy = "smt=1,gpu=all");
    /* The step has none of GPU 0's cores, which is no reason for task 1 to leave GPU 1's. */
    ASSERT_CPUS("0-3 32-35", "perlmutter.xml", .tasks = 2, .cpus = "0-47",
                .policy = "threads=4,gpu=all");
}

static void a_remote_gpu_is_the_nearest_left(void **state)
{
    struct planned planned =
        plan_request(REQUEST("frontier.xml", .tasks = 5, .policy = "gpu=split"));
    const char *const lists[] = {"4", "5", "2,3", "6,7", "0,1"};

    (void)state;
    for (unsigned task = 0; task < 5; task++)
        assert_variable(&planned, task, "ROCR_VISIBLE_DEVICES", lists[task]);
    planned_free(&planned);

    /* The task on cores 20-23 shares a domain with GPU 3, whose own cores are not the step's. */
    planned =
        plan_request(REQUEST("frontier.xml", .tasks = 8, .cpus = "0-23", .policy = "gpu=all"));
    assert_tasks(&planned, LIBBIND_TASK_MEMORY_NODES, "0 0 1 1 0 0 0 0");
    planned_free(&planned);
}

static void tasks_that_share_two_gpus_use_the_cores_of_both(void **state)
{
    (void)state;
    ASSERT_CPUS("0-7 8-15 16-23 24-31 32-39 40-47 48-55 56-63", "frontier.xml", .tasks = 8,
                .policy = "smt=1,gpu=2");
}

static void the_notes_give_the_true_cause(void **state)
{
    (void)state;
    ASSERT_SAYS("the step has no cores beside it", "perlmutter.xml", .tasks = 4, .cpus = "0-47",
                .policy = "gpu=split");
    ASSERT_SAYS("lie further apart", "perlmutter.xml", .tasks = 1, .policy = "gpu=split,threads=1");
    ASSERT_SAYS("too few for its tasks", "frontier.xml", .tasks = 2, .policy = "gpu=all");
    ASSERT_SAYS("in the memory domain of its GPUs", "frontier.xml", .tasks = 4,
                .policy = "gpu=split,threads=1");
    ASSERT_SAYS("every task runs beside", "frontier.xml", .tasks = 100, .policy = "gpu=split");
    ASSERT_SAYS("order=cyclic has no effect", "frontier.xml", .tasks = 8,
                .policy = "gpu=all,order=cyclic");
    ASSERT_SAYS("8 of the 12 cores are for efficiency", "hybrid.xml", .tasks = 2);
    ASSERT_SAYS("numa= does not list", "aurora.xml", .tasks = 1, .policy = "mem=hbm,numa=0");
    ASSERT_SAYS("cpuset allows no", "aurora.xml", .tasks = 1, .policy = "mem=hbm",
                .adjust = allow_node_one);
}

static void the_table_folds_runs_and_loses_no_task(void **state)
{
    struct planned planned = plan_request(REQUEST("pack:2 [numa] core:4 pu:1", .tasks = 20));
    char *table = libbind_plan_table(planned.plan, NULL);

    (void)state;
    assert_string_equal(table, "20 tasks, policy auto\n"
                               "TASKS  CPUS  EACH                 THREADS  MEMORY\n"
                               "0-9    0-3   1 CPU for 2-3 tasks  1        local 0\n"
                               "10-19  4-7   1 CPU for 2-3 tasks  1        local 1\n"
                               "task 0 gets OMP_NUM_THREADS=1\n"
                               "- 20 tasks outnumber 8 CPUs: 2 or 3 share each\n");
    free(table);
    planned_free(&planned);
    ASSERT_SAYS("\n10-19  40-79  4 CPUs  2 ", "pack:2 [numa] core:20 pu:2", .tasks = 20);
    ASSERT_SAYS("\n52-103  52-103  1 CPU  1        local 1  hsn4 or hsn5 or hsn6 or hsn7\n",
                "aurora.xml", .tasks = 104, .policy = "smt=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_spreads_and_compact_fills),
        cmocka_unit_test(ties_go_to_the_emptier_package),
        cmocka_unit_test(threads_is_a_size_in_cores),
        cmocka_unit_test(cpus_per_task_is_a_size_in_cpus),
        cmocka_unit_test(bind_widens_and_order_renumbers),
        cmocka_unit_test(words_narrow_the_steps_cpus),
        cmocka_unit_test(the_sites_cores_cannot_be_taken_back),
        cmocka_unit_test(memory_is_ordinary_and_near),
        cmocka_unit_test(pages_go_to_the_nodes_that_numa_names),
        cmocka_unit_test(the_rest_fits_round_the_users_masks),
        cmocka_unit_test(tasks_run_beside_their_gpus),
        cmocka_unit_test(a_size_too_large_for_a_gpus_cores_still_takes_them_in),
        cmocka_unit_test(a_remote_gpu_is_the_nearest_left),
        cmocka_unit_test(tasks_that_share_two_gpus_use_the_cores_of_both),
        cmocka_unit_test(the_notes_give_the_true_cause),
        cmocka_unit_test(the_table_folds_runs_and_loses_no_task),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
