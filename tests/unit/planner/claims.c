/* Steps keep clear of the cores and GPUs that others have claimed. */
#include "support.h"

#include "plan/plan.h"

#define TWO_BY_18 "pack:2 [numa] core:18 pu:1"
#define MODEL "0-15,18-33"
/* GPUs 0 and 1 are beside CPUs 0-3 and 8-11; GPUs 2 and 3 beside 4-7 and 12-15. */
#define SMALL "small-gpu.xml"
#define CUDA "CUDA_VISIBLE_DEVICES"

static void a_step_with_a_size_takes_free_cores(void **state)
{
    (void)state;
    ASSERT_CPUS("16-17 34-35", TWO_BY_18, .tasks = 2, .policy = "threads=2", .claimed_cpus = MODEL);
    ASSERT_CPUS("16-17 34-35", TWO_BY_18, .tasks = 2, .policy = "auto", .cpus_per_task = 2,
                .claimed_cpus = MODEL);
    ASSERT_CPUS("16 17 34", TWO_BY_18, .tasks = 3, .policy = "compact", .claimed_cpus = MODEL);
    ASSERT_CPUS("16-17 34", TWO_BY_18, .tasks = 2, .policy = "threads=2,1", .claimed_cpus = MODEL);
    ASSERT_CPUS("16-17,34", TWO_BY_18, .tasks = 1, .policy = "threads=3", .claimed_cpus = MODEL);
}

static void past_those_it_takes_the_least_loaded(void **state)
{
    (void)state;
    ASSERT_CPUS("0,16-17 18,34-35", TWO_BY_18, .tasks = 2, .policy = "threads=3",
                .claimed_cpus = MODEL);
    ASSERT_CPUS("4-5", TWO_BY_18, .tasks = 1, .policy = "threads=2",
                .claimed_cpus = "0-35 0-3 6-35");
    ASSERT_CPUS("1", "core:2 pu:2", .tasks = 1, .policy = "auto", .cpus_per_task = 1,
                .claimed_cpus = "0 2");
    ASSERT_CPUS("0-17 18-35", TWO_BY_18, .tasks = 2, .policy = "threads=18", .claimed_cpus = MODEL);
}

static void assert_claims(bool cpus, bool gpus, struct request request)
{
    struct planned planned = plan_request(request);

    assert_int_equal(planned.plan->placement.claims_cpus, cpus);
    assert_int_equal(planned.plan->placement.claims_gpus, gpus);
    planned_free(&planned);
}

static void only_a_jobs_own_policy_claims_or_gives_way(void **state)
{
    (void)state;
    assert_claims(true, true, REQUEST(SMALL, .tasks = 2, .policy = "threads=1,gpu=1"));
    assert_claims(false, false, REQUEST(SMALL, .tasks = 2, .site = "threads=1,gpu=1"));
    assert_claims(false, false, REQUEST(SMALL, .tasks = 2, .policy = "gpu=split"));
    assert_claims(false, true,
                  REQUEST(SMALL, .tasks = 1, .policy = "threads=1,gpu=1", .kept_by = ""));
    ASSERT_CPUS("0-1 18-19", TWO_BY_18, .tasks = 2, .cpus_per_task = 2, .claimed_cpus = MODEL);
    ASSERT_CPUS("0-17 18-35", TWO_BY_18, .tasks = 2, .policy = "auto", .claimed_cpus = MODEL);
}

static void a_count_of_gpus_takes_the_least_loaded(void **state)
{
    (void)state;
    ASSERT_VALUES(CUDA, "1", SMALL, .tasks = 1, .policy = "gpu=1", .claimed_gpus = "0");
    ASSERT_VALUES(CUDA, "1,3", SMALL, .tasks = 1, .policy = "gpu=2", .claimed_gpus = "0 2");
    ASSERT_VALUES(CUDA, "2", SMALL, .tasks = 1, .policy = "gpu=1", .claimed_gpus = "0-3 0-1 3");
    ASSERT_CPUS("6-7,14-15", SMALL, .tasks = 1, .policy = "gpu=1,threads=2", .claimed_gpus = "0-2",
                .claimed_cpus = "4-5");
}

static void cards_and_tiles_keep_clear_of_each_other(void **state)
{
    (void)state;
    ASSERT_VALUES("ZE_AFFINITY_MASK", "2", "aurora.xml", .tasks = 1, .policy = "gpu=1,threads=1",
                  .claimed_gpus = "0 3");
    ASSERT_VALUES("ZE_AFFINITY_MASK", "1.1", "aurora.xml", .tasks = 1,
                  .policy = "gpu=1,tiles,threads=1", .claimed_gpus = "0-1 2");
}

static void bind_stops_at_claimed_cores_and_interleave_does_not(void **state)
{
    (void)state;
    ASSERT_CPUS("31-35", TWO_BY_18, .tasks = 1, .policy = "threads=2,bind=socket",
                .claimed_cpus = "0-30");
    assert_plans(REQUEST(TWO_BY_18, .tasks = 1, .policy = "threads=2,mem=interleave",
                         .claimed_cpus = "0-30"),
                 LIBBIND_TASK_MEMORY_NODES, "0-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_with_a_size_takes_free_cores),
        cmocka_unit_test(past_those_it_takes_the_least_loaded),
        cmocka_unit_test(only_a_jobs_own_policy_claims_or_gives_way),
        cmocka_unit_test(a_count_of_gpus_takes_the_least_loaded),
        cmocka_unit_test(cards_and_tiles_keep_clear_of_each_other),
        cmocka_unit_test(bind_stops_at_claimed_cores_and_interleave_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
