/* Tasks of different sizes, tasks that take no GPU, and spare cores. */
#include "support.h"

#define TWO_BY_18 "pack:2 [numa] core:18 pu:1"
/* Core N has CPUs 2N and 2N+1. */
#define TWO_BY_FOUR "pack:2 [numa] core:4 pu:2"
#define SPARE "LIBBIND_SPARE_CPUS"

static void large_tasks_stay_inside_their_sockets(void **state)
{
    (void)state;
    ASSERT_CPUS("0-15 18-33 16 17 34 35", TWO_BY_18, .tasks = 6, .policy = "threads=16,16,1*4");
    ASSERT_THREADS("16 16 1 1 1 1", TWO_BY_18, .tasks = 6, .policy = "threads=16,16,1");
    ASSERT_CPUS("0 1 18 19 2-17 20-35", TWO_BY_18, .tasks = 6, .policy = "threads=1*4,16");
    ASSERT_CPUS("0-29 30-31 32-33", TWO_BY_18, .tasks = 3, .policy = "threads=30,2");
    assert_refused(REQUEST(TWO_BY_18, .tasks = 7, .policy = "threads=16,16,1*4"),
                   LIBBIND_ERROR_UNMET, "needs 37 cores; the step has 36");
}

static void tasks_keep_their_order_where_that_costs_nothing(void **state)
{
    (void)state;
    ASSERT_CPUS("0-15 16 17 18-33 34 35", TWO_BY_18, .tasks = 6, .policy = "threads=16,1,1,16,1");
    ASSERT_CPUS("0 1-4 5-6", TWO_BY_18, .tasks = 3, .policy = "threads=1,4,2,compact");
}

static void a_list_may_be_longer_than_the_node_has_tasks(void **state)
{
    (void)state;
    ASSERT_CPUS("0-1 18-19", TWO_BY_18, .tasks = 2, .policy = "threads=2,2,36");
}

static void smt_makes_a_list_count_hardware_threads(void **state)
{
    (void)state;
    ASSERT_CPUS("0-5 8-9", TWO_BY_FOUR, .tasks = 2, .policy = "threads=6,2,smt=2");
    ASSERT_CPUS("0-6 8-14 7 15", TWO_BY_FOUR, .tasks = 4, .policy = "threads=7,7,1,smt=2");
}

static void a_list_gives_only_thread_counts_to_masks_that_are_kept(void **state)
{
    (void)state;
    ASSERT_THREADS("4 1", TWO_BY_18, .tasks = 2, .policy = "threads=4,1", .masks = "0-7 8-15",
                   .kept_by = "");
}

static void a_task_with_no_gpu_costs_the_others_one_core(void **state)
{
    (void)state;
    ASSERT_CPUS("0-14 16-30 32-46 48-62 63", "perlmutter.xml", .tasks = 5,
                .policy = "gpu=1*4,0,smt=1");
    ASSERT_THREADS("1 15 15 15 15", "perlmutter.xml", .tasks = 5, .policy = "gpu=0,1");
    ASSERT_VALUES("CUDA_VISIBLE_DEVICES", "3 2  1 0", "perlmutter.xml", .tasks = 5,
                  .policy = "gpu=1,1,0,1,threads=8,8,2,8");
}

static void tasks_that_share_cores_are_still_beside_their_gpus(void **state)
{
    (void)state;
    ASSERT_CPUS("0 16 32 48 64 80 96 112", "perlmutter.xml", .tasks = 8,
                .policy = "gpu=1*4,0,cpus=0,16,32,48,64,80,96,112");
    ASSERT_CPUS("64 80 0 16", "perlmutter.xml", .tasks = 4, .cpus_per_task = 1,
                .policy = "gpu=0,0,1,cpus=0,16,64,80");
}

static void spare_cores_are_added_to_the_users_threads(void **state)
{
    char *const nine[] = {"OMP_NUM_THREADS=9", NULL};

    (void)state;
    ASSERT_CPUS("0-11 12-23 24-35", TWO_BY_18, .tasks = 3, .policy = "spare=2",
                .environment = nine);
    ASSERT_VALUES(SPARE, "9", TWO_BY_18, .tasks = 1, .policy = "compact,spare=1",
                  .environment = nine);
    ASSERT_VALUES(SPARE, "8 17 26 35", TWO_BY_18, .tasks = 4, .policy = "spare=1",
                  .environment = nine);
}

static void spare_cores_are_added_to_a_size(void **state)
{
    (void)state;
    ASSERT_CPUS("0-5 8-13", TWO_BY_FOUR, .tasks = 2, .policy = "threads=2,spare=1");
    ASSERT_VALUES(SPARE, "4-5 12-13", TWO_BY_FOUR, .tasks = 2, .policy = "threads=2,spare=1");
    ASSERT_THREADS("2 2", TWO_BY_FOUR, .tasks = 2, .policy = "threads=2,spare=1");
    ASSERT_VALUES(SPARE, "16 19", TWO_BY_18, .tasks = 2, .policy = "threads=16,1,spare=1");
    ASSERT_VALUES(SPARE, "4 22", TWO_BY_18, .tasks = 2, .cpus_per_task = 4, .policy = "spare=1");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 2, .policy = "threads=4,spare=1"),
                   LIBBIND_ERROR_UNMET, "threads=4,spare=1 for 2 tasks needs 10 cores");
}

static void otherwise_they_come_out_of_the_mask(void **state)
{
    (void)state;
    ASSERT_THREADS("3 3", TWO_BY_FOUR, .tasks = 2, .policy = "spare=1");
    ASSERT_VALUES("OMP_NUM_THREADS", "6", TWO_BY_FOUR, .tasks = 1, .policy = "spare=2");
    ASSERT_VALUES("OMP_PLACES", "{0,1},{2,3} {8,9},{10,11}", TWO_BY_FOUR, .tasks = 2,
                  .policy = "spare=2,omp=pin");
    ASSERT_THREADS("3 3", TWO_BY_18, .tasks = 2, .cpus = "0-7", .cpus_per_task = 4,
                   .policy = "spare=1");
    ASSERT_VALUES(SPARE, "3 9", TWO_BY_18, .tasks = 2, .policy = "spare=1", .masks = "0-3 6-9",
                  .kept_by = "");
    ASSERT_CPUS("0-11 12-23 24-35", TWO_BY_18, .tasks = 3, .policy = "spare=9");
    assert_refused(REQUEST(TWO_BY_FOUR, .tasks = 8, .policy = "spare=1"), LIBBIND_ERROR_UNMET,
                   "spare=1 leaves no core");
}

static void a_sites_spare_cores_give_way(void **state)
{
    (void)state;
    ASSERT_VALUES(SPARE, "- -", TWO_BY_FOUR, .tasks = 2, .site = "spare=1", .policy = "threads=4");
    ASSERT_VALUES(SPARE, "- -", TWO_BY_FOUR, .tasks = 2, .site = "spare=4");
    ASSERT_THREADS("4 4", TWO_BY_FOUR, .tasks = 2, .site = "spare=1", .policy = "spare=0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_tasks_stay_inside_their_sockets),
        cmocka_unit_test(tasks_keep_their_order_where_that_costs_nothing),
        cmocka_unit_test(a_list_may_be_longer_than_the_node_has_tasks),
        cmocka_unit_test(smt_makes_a_list_count_hardware_threads),
        cmocka_unit_test(a_list_gives_only_thread_counts_to_masks_that_are_kept),
        cmocka_unit_test(a_task_with_no_gpu_costs_the_others_one_core),
        cmocka_unit_test(tasks_that_share_cores_are_still_beside_their_gpus),
        cmocka_unit_test(spare_cores_are_added_to_the_users_threads),
        cmocka_unit_test(spare_cores_are_added_to_a_size),
        cmocka_unit_test(otherwise_they_come_out_of_the_mask),
        cmocka_unit_test(a_sites_spare_cores_give_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
