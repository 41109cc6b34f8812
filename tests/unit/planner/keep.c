/* When the tasks keep the launcher's masks, and the floor on a task's CPUs. */
#include "support.h"

#define TWO_BY_18 "pack:2 [numa] core:18 pu:1"
/* GPUs 0 and 1 are beside CPUs 0-3 and 8-11; GPUs 2 and 3 beside 4-7 and 12-15. */
#define SMALL "small-gpu.xml"

static char *const twelve_threads[] = {"OMP_NUM_THREADS=12", NULL};

static void safe_keeps_whole_masks_and_sets_nothing(void **state)
{
    struct planned planned =
        plan_request(REQUEST(TWO_BY_18, .tasks = 2, .policy = "safe", .cpus = "0-3",
                             .masks = "0-5 20", .cpus_per_task = 2));

    (void)state;
    assert_tasks(&planned, LIBBIND_TASK_CPUS, "0-5 20");
    assert_variable(&planned, 0, "OMP_NUM_THREADS", NULL);
    planned_free(&planned);
    ASSERT_CPUS("1-5 20", TWO_BY_18, .tasks = 2, .policy = "safe", .masks = "0-5 20",
                .reserve = "1");
    ASSERT_CPUS("0-5 20", TWO_BY_18, .tasks = 2, .policy = "off", .masks = "0-5 20");
}

static void bind_memory(struct libbind_step *step)
{
    assert_false(libbind_step_set_number(step, LIBBIND_STEP_KEEP_MEMORY, 1, NULL));
}

static void safe_trades_equal_masks_to_be_beside_gpus(void **state)
{
    (void)state;
    ASSERT_CPUS("48-63 32-47 16-31 0-15", "perlmutter.xml", .tasks = 4, .policy = "safe",
                .masks = "0-15 16-31 32-47 48-63", .gpus = "0 1 2 3");
    ASSERT_CPUS("48-55 56-63 16-23 24-31 0-7 8-15 32-39 40-47", "frontier.xml", .tasks = 8,
                .policy = "safe", .masks = "0-7 8-15 16-23 24-31 32-39 40-47 48-55 56-63",
                .gpus = "0 1 2 3 4 5 6 7");
    ASSERT_CPUS("4-6 0-1", SMALL, .tasks = 2, .policy = "safe", .masks = "4-6 0-1", .gpus = "0 2");
    ASSERT_CPUS("4 0", SMALL, .tasks = 2, .policy = "safe", .masks = "4 0", .gpus = "0 1");
    ASSERT_CPUS("4 0 0", SMALL, .tasks = 3, .policy = "safe", .masks = "4 0 0", .gpus = "0 2 3");
    ASSERT_CPUS("4 0", SMALL, .tasks = 2, .policy = "safe", .masks = "4 0", .gpus = "0 2",
                .doubt = "?");
    ASSERT_CPUS("4 0", SMALL, .tasks = 2, .policy = "safe", .masks = "4 0", .gpus = "0 2",
                .kept_by = "the user's");
    ASSERT_CPUS("4 0", SMALL, .tasks = 2, .policy = "safe", .masks = "4 0", .gpus = "0 2",
                .adjust = bind_memory);
}

static void make_unequal(struct libbind_step *step)
{
    assert_false(libbind_step_set_number(step, LIBBIND_STEP_UNEQUAL_TASKS, 1, NULL));
}

static void assert_hands_off(const char *masks, struct request request)
{
    request.masks = masks;
    request.by_default = true;

    struct planned planned = plan_request(request);
    assert_tasks(&planned, LIBBIND_TASK_CPUS, masks);
    assert_int_equal(libbind_plan_threads(planned.plan, 0), 0);
    assert_variable(&planned, 0, "OMP_PLACES", NULL);
    planned_free(&planned);
}

static void a_default_leaves_lone_and_unequal_tasks_alone(void **state)
{
    (void)state;
    assert_hands_off("0,18", REQUEST(TWO_BY_18, .tasks = 1, .cpus_per_task = 2));
    assert_hands_off("0-35", REQUEST(TWO_BY_18, .tasks = 1, .site = "threads=2,omp=pin"));
    assert_hands_off("0-35 0-35", REQUEST(TWO_BY_18, .tasks = 2, .adjust = make_unequal));
    ASSERT_CPUS("0-1", TWO_BY_18, .tasks = 1, .cpus_per_task = 2, .masks = "0,18",
                .policy = "auto");
}

static void a_default_keeps_a_gpu_steps_tasks_on_their_sockets(void **state)
{
    const char *const cyclic = "0,8 4,12 1,9 5,13";

    (void)state;
    ASSERT_CPUS("0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15", SMALL, .tasks = 4, .by_default = true,
                .masks = cyclic);
    ASSERT_CPUS("0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15", SMALL, .tasks = 4, .by_default = true,
                .masks = cyclic, .gpus = "0-1 2-3 0-1 2-3");
    ASSERT_CPUS("0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15", SMALL, .tasks = 4, .by_default = true,
                .masks = cyclic, .gpus = "0 1 2 3");
    ASSERT_CPUS("0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15", SMALL, .tasks = 4, .policy = "auto",
                .masks = cyclic);
    ASSERT_CPUS("0 1", SMALL, .tasks = 2, .by_default = true, .masks = "0 1");
    ASSERT_CPUS("0-17 18-35", TWO_BY_18, .tasks = 2, .by_default = true, .masks = "0 1");
}

static void tasks_with_all_the_gpus_are_drawn_to_none(void **state)
{
    (void)state;
    ASSERT_CPUS("0-3,8-11 4-7,12-15", SMALL, .tasks = 2, .policy = "auto", .gpus = "0-3 0-3");
    ASSERT_CPUS("4-7,12-15 0-3,8-11", SMALL, .tasks = 2, .by_default = true, .masks = "4 0",
                .gpus = "0-3 0-3");
    ASSERT_CPUS("0-3,8-11 4-7,12-15", SMALL, .tasks = 2, .by_default = true, .gpus = "0 0");
}

static void no_task_gets_less_than_the_job_asked(void **state)
{
    (void)state;
    ASSERT_CPUS("0-11 12-23 24-35", TWO_BY_18, .tasks = 3, .environment = twelve_threads);
    ASSERT_CPUS("0-11 12-23 24-35", TWO_BY_18, .tasks = 3, .job_cpus = 10);
    ASSERT_CPUS("0-8 9-17 18-35", TWO_BY_18, .tasks = 3, .job_cpus = 9);
    ASSERT_CPUS("0-4 5-9 10-14", "core:8 pu:2", .tasks = 3, .job_cpus = 5);
    ASSERT_CPUS("0-3 4-7", TWO_BY_18, .tasks = 2, .job_cpus = 4, .site = "compact");
    ASSERT_CPUS("0-3 18-21", TWO_BY_18, .tasks = 2, .job_cpus = 4, .site = "threads=2");
    ASSERT_CPUS("0-3 18-21", TWO_BY_18, .tasks = 2, .cpus_per_task = 4, .site = "threads=2");
    ASSERT_CPUS("0-3,8-11 4-7,12-15", SMALL, .tasks = 2, .cpus_per_gpu = 4, .gpus = "0 1");
}

static void the_table_shows_the_users_thread_count(void **state)
{
    (void)state;
    ASSERT_SAYS("12 CPUs  12 (yours)", TWO_BY_18, .tasks = 3, .environment = twelve_threads);
}

static void the_steps_own_size_outranks_the_floor(void **state)
{
    (void)state;
    ASSERT_CPUS("0-1 18-19", TWO_BY_18, .tasks = 2, .job_cpus = 4, .policy = "threads=2");
    ASSERT_CPUS("0-1 18-19", TWO_BY_18, .tasks = 2, .job_cpus = 4, .cpus_per_task = 2);
}

static void a_floor_that_does_not_fit_leaves_a_default_step_alone(void **state)
{
    (void)state;
    assert_hands_off("0-35 0-35 0-35 0-35", REQUEST(TWO_BY_18, .tasks = 4, .job_cpus = 12));
    ASSERT_CPUS("0-8 9-17 18-26 27-35", TWO_BY_18, .tasks = 4, .job_cpus = 12, .policy = "auto");
    ASSERT_CPUS("0 0 1", "core:2 pu:1", .tasks = 3, .job_cpus = 1, .by_default = true);
    /* It still trades them, as safe would. */
    ASSERT_CPUS("0 4", SMALL, .tasks = 2, .job_cpus = 12, .by_default = true, .masks = "4 0",
                .gpus = "0 2");
}

/* Asserts that the plan's only warning says `expected`, or with NULL that it has none. */
static void assert_warns(const char *expected, struct request request)
{
    struct planned planned = plan_request(request);
    enum libbind_note kind;
    unsigned warnings = 0;
    const char *note;

    for (unsigned i = 0; (note = libbind_plan_note(planned.plan, i, &kind)); i++) {
        if (kind == LIBBIND_NOTE_WARNING)
            assert_says(note, expected && !warnings++ ? expected : "(no such warning)");
    }
    assert_int_equal(warnings, expected != NULL);
    planned_free(&planned);
}

#define ASSERT_WARNS(expected, ...) assert_warns(expected, REQUEST(TWO_BY_18, __VA_ARGS__))

static void doubt_keeps_the_masks_and_says_so_where_it_matters(void **state)
{
    (void)state;
    ASSERT_CPUS("0-9 0-9", TWO_BY_18, .tasks = 2, .cpus = "4-35", .masks = "0-9 0-9", .doubt = "?");
    ASSERT_WARNS("a core is offline", .tasks = 2, .doubt = "a core is offline");
    ASSERT_WARNS(NULL, .tasks = 2, .doubt = "?", .policy = "safe");
    ASSERT_WARNS(NULL, .tasks = 2, .doubt = "?", .policy = "off");
    ASSERT_WARNS(NULL, .tasks = 2, .doubt = "?", .kept_by = "the user's");
}

static void words_that_cannot_work_are_warned_of(void **state)
{
    (void)state;
    ASSERT_WARNS("the masks are Slurm's because of -m; leave it out", .tasks = 2,
                 .policy = "cpus=1", .kept_by = "Slurm's because of -m");
    ASSERT_WARNS(NULL, .tasks = 2, .site = "cpus=1", .policy = "omp=off", .kept_by = "Slurm's");
    ASSERT_WARNS("8 threads on the 1 CPU", .tasks = 2, .policy = "threads=8", .masks = "0 1",
                 .kept_by = "Slurm's");
    ASSERT_WARNS("leave 35 CPUs where the step needs 36", .tasks = 36, .reserve = "1");
    ASSERT_WARNS("leave 34 CPUs where the step needs 36", .tasks = 9, .cpus_per_task = 4,
                 .site = "reserve=2");
    ASSERT_WARNS(NULL, .tasks = 36, .policy = "reserve=1");
    ASSERT_WARNS(NULL, .tasks = 35, .reserve = "1");
    ASSERT_WARNS(NULL, .tasks = 37, .reserve = "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(safe_keeps_whole_masks_and_sets_nothing),
        cmocka_unit_test(safe_trades_equal_masks_to_be_beside_gpus),
        cmocka_unit_test(a_default_leaves_lone_and_unequal_tasks_alone),
        cmocka_unit_test(a_default_keeps_a_gpu_steps_tasks_on_their_sockets),
        cmocka_unit_test(tasks_with_all_the_gpus_are_drawn_to_none),
        cmocka_unit_test(no_task_gets_less_than_the_job_asked),
        cmocka_unit_test(the_table_shows_the_users_thread_count),
        cmocka_unit_test(the_steps_own_size_outranks_the_floor),
        cmocka_unit_test(a_floor_that_does_not_fit_leaves_a_default_step_alone),
        cmocka_unit_test(doubt_keeps_the_masks_and_says_so_where_it_matters),
        cmocka_unit_test(words_that_cannot_work_are_warned_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
