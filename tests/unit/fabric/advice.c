/* A refusal offers only what would work. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

static const char *advice(struct result *result)
{
    assert_null(result->plan);
    return strrchr(complaints(result), ';') + strlen("; ");
}

static void variables_are_blamed_only_where_unsetting_them_is_enough(void **state)
{
    (void)state;
    struct request request = {.contexts = {2, 2},
                              .tasks = 16,
                              .policy = "fabric=psm2",
                              .environment = {"PSM2_MULTI_EP=1", "HFI_UNIT=1", "HFI_UNITS=1"}};

    assert_string_equal(
        advice(try_plan(request)),
        "unset HFI_UNIT and PSM2_MULTI_EP, run at most 2 tasks a node, or use fabric=tcp");
    request.tasks++;
    assert_string_equal(advice(try_plan(request)), "run at most 2 tasks a node, or use fabric=tcp");
}

static void words_are_offered_only_where_they_fit(void **state)
{
    (void)state;
    assert_complains(TRY(.contexts = {2}, .tasks = 5, .policy = "share=1"), "use share=4, or");
    assert_complains(TRY(.contexts = {2}, .tasks = 9, .policy = "share=1"), "a node, or");
    assert_complains(TRY(.contexts = {2, 2}, .tasks = 2, .policy = "nic=off,endpoints=2"),
                     "use nic=auto, or");
    assert_complains(TRY(.contexts = {2, 2}, .tasks = 3, .policy = "nic=off,endpoints=2"),
                     "a node, or");
    assert_complains(TRY(.contexts = {4}, .tasks = 2, .policy = "endpoints=3"), "use streams=3");
    assert_complains(TRY(.contexts = {4}, .tasks = 3, .policy = "endpoints=3"), "a node, or");
}

static void tcp_needs_the_users_provider_unset(void **state)
{
    (void)state;
    assert_string_equal(advice(TRY(.contexts = {1}, .tasks = 1, .policy = "endpoints=2",
                                   .environment = {"FI_PROVIDER=psm2"})),
                        "use fabric=tcp with FI_PROVIDER unset");
}

static void spare_slots_count_towards_the_tasks_that_fit(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {1}, .tasks = 2, .policy = "share=3", .claims = new_claims()};

    must_plan(request);
    assert_string_equal(advice(try_plan(request)), "run at most 1 task a node, or use fabric=tcp");
}

static void the_advised_task_count_always_fits(void **state)
{
    static const char *const policies[] = {
        "fabric=psm2", "share=1",   "share=3",    "share=4",
        "share=6",     "streams=9", "fabric=opx", "nic=off,endpoints=3",
    };
    static char *const settings[] = {NULL, "PSM2_MULTIRAIL=1", "PSM2_RANKS_PER_CONTEXT=2",
                                     "PSM2_MAX_CONTEXTS_PER_JOB=1", "HFI_UNIT=1"};
    unsigned followed = 0;

    for (uint64_t run = 0; run < 500; run++) {
        uint64_t seed = run;
        struct request request = {.claims = new_claims()};

        request.contexts[0] = 1 + draw(&seed, 6);
        request.contexts[1] = draw(&seed, 6);
        for (unsigned step = 0; step < 4; step++) {
            request.policy = policies[draw(&seed, COUNT_OF(policies))];
            request.environment[0] = settings[draw(&seed, COUNT_OF(settings))];
            request.tasks = 1 + draw(&seed, 20);

            struct result *result = try_plan(request);
            const char *most = result->plan ? NULL : strstr(advice(result), "at most ");
            if (!most)
                continue;
            request.tasks = (unsigned)strtoul(most + strlen("at most "), NULL, 10);
            must_plan(request);
            followed++;
        }
        forget_results(state);
    }
    assert_true(followed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(variables_are_blamed_only_where_unsetting_them_is_enough),
        FABRIC_TEST(words_are_offered_only_where_they_fit),
        FABRIC_TEST(tcp_needs_the_users_provider_unset),
        FABRIC_TEST(spare_slots_count_towards_the_tasks_that_fit),
        FABRIC_TEST(the_advised_task_count_always_fits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
