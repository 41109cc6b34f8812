/* The fabric promises, by example. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

static void no_active_unit_sets_nothing(void **state)
{
    (void)state;
    struct result *step = PLAN(.tasks = 2, .policy = "fabric=psm2,endpoints=2");

    assert_string_equal(values_of(step, "HFI_UNIT"), "- -");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "- -");
    assert_string_equal(values_of(step, "HFI_NO_CPUAFFINITY"), "- -");
    assert_complains(step, "no active Omni-Path unit");
}

static void tasks_that_fit_get_the_nearest_unit_and_no_more(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {4, 4}, .tasks = 4);

    assert_string_equal(values_of(step, "HFI_UNIT"), "0 0 1 1");
    assert_string_equal(values_of(step, "HFI_NO_CPUAFFINITY"), "1 1 1 1");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "- - - -");
    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "- - - -");
    assert_string_equal(values_of(step, "FI_PSM2_UUID"), "- - - -");
}

static void tasks_spill_before_they_share(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {2, 6}, .tasks = 8);

    assert_string_equal(values_of(step, "HFI_UNIT"), "0 0 1 1 1 1 1 1");
    assert_string_equal(value_for(step, 0, "PSM2_MULTI_EP"), "-");
    assert_string_equal(value_for(step, 0, "PSM2_SHAREDCONTEXTS"), "0");
    assert_string_equal(
        step->node->adapters[step->plan->adapters.list[step->plan->adapters.of_task[2].first]].name,
        "hfi1_1");

    step = PLAN(.contexts = {3, 3}, .tasks = 7, .cpus = "0-3,8-11");
    assert_string_equal(values_of(step, "HFI_UNIT"), "0 0 0 0 1 1 1");
    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "0 1 2 3 0 1 2");
    assert_string_equal(values_of(step, "MPI_LOCALNRANKS"), "4 4 4 4 3 3 3");
    assert_string_equal(values_of(step, "FI_PSM2_LAZY_CONN"), "1 1 1 1 1 1 1");
}

static void only_a_declared_step_shares_more_than_four_ways(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {2}, .tasks = 8);
    assert_string_equal(value_for(step, 7, "PSM2_MULTI_EP"), "0");
    assert_string_equal(complaints(step), "");

    step = PLAN(.contexts = {2}, .tasks = 9);
    assert_string_equal(value_for(step, 0, "PSM2_MULTI_EP"), "-");
    assert_string_equal(value_for(step, 0, "HFI_UNIT"), "-");
    assert_string_equal(complaints(step),
                        "9 tasks need 3 PSM2 contexts even when shared 4 ways; hfi1_0 has 2; if "
                        "they use Omni-Path, run at most 8 tasks a node, or use fabric=tcp\n");

    assert_complains(PLAN(.contexts = {2}, .tasks = 16, .policy = "fabric=psm2"), "shared 8 ways");
    step = TRY(.contexts = {2}, .tasks = 17, .policy = "fabric=psm2");
    assert_null(step->plan);
    assert_int_equal(libbind_error_code(step->error), LIBBIND_ERROR_UNMET);
}

static void several_endpoints_never_share(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {3, 5}, .tasks = 3, .policy = "endpoints=2");

    assert_string_equal(values_of(step, "HFI_UNIT"), "0 1 1");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "1 1 1");
    assert_string_equal(
        complaints(TRY(.contexts = {3, 5}, .tasks = 4, .policy = "endpoints=2")),
        "4 tasks x 2 endpoints need 8 PSM2 contexts; hfi1_0 has 3, hfi1_1 has 5, 8 in all; a "
        "task's endpoints are all on one unit; tasks with several endpoints cannot share PSM2 "
        "contexts; run at most 3 tasks a node, or use fabric=tcp");
    assert_complains(TRY(.contexts = {40}, .tasks = 1, .policy = "endpoints=80"), "streams=80");
    assert_complains(PLAN(.contexts = {4}, .tasks = 1, .policy = "streams=9,share=2"), "no effect");
}

static void a_claim_is_planned_round(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();

    PLAN(.contexts = {4}, .tasks = 3, .claims = claims);
    assert_int_equal(libbind_claims_promised(claims, 0), 0);
    PLAN(.contexts = {4}, .tasks = 2, .policy = "fabric=psm2", .claims = claims, .name = "outer");
    assert_string_equal(
        values_of(PLAN(.contexts = {4}, .tasks = 3, .claims = claims), "PSM2_MAX_CONTEXTS_PER_JOB"),
        "2 2 2");
    assert_string_equal(
        values_of(PLAN(.contexts = {4}, .tasks = 3, .claims = claims, .name = "outer"),
                  "PSM2_MULTI_EP"),
        "- - -");
    PLAN(.contexts = {4}, .tasks = 7, .policy = "fabric=psm2", .claims = claims);
    assert_complains(TRY(.contexts = {4}, .tasks = 1, .policy = "fabric=psm2", .claims = claims),
                     "0 left of 4 (4 promised to other steps, 0 held by other processes); wait");
}

static void an_unopened_claim_hides_no_outsider(void **state)
{
    (void)state;
    struct request request = {.contexts = {4},
                              .outside = {1},
                              .tasks = 2,
                              .policy = "fabric=psm2",
                              .claims = new_claims()};

    must_plan(request);
    assert_string_equal(values_of(must_plan(request), "PSM2_MAX_CONTEXTS_PER_JOB"), "1 1");
    assert_complains(try_plan(request), "3 promised to other steps, 1 held by other processes");
    request.outside[0] = 0;
    must_plan(request);
}

static void an_open_claim_is_counted_once(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {4}, .tasks = 2, .policy = "fabric=psm2", .claims = new_claims()};

    must_plan(request);
    request.outside[0] = 2;
    assert_string_equal(values_of(must_plan(request), "PSM2_MULTI_EP"), "- -");
}

static void busy_neighbours_earn_no_warning(void **state)
{
    (void)state;
    assert_string_equal(complaints(PLAN(.contexts = {4}, .outside = {4}, .tasks = 1)), "");
}

static unsigned contexts_of_half_a_socket(unsigned tasks, const char *policy)
{
    struct libbind_claims *claims = new_claims();

    PLAN(.contexts = {4, 4}, .tasks = tasks, .cpus = "4-5,12-13", .policy = policy,
         .claims = claims);
    assert_int_equal(libbind_claims_promised(claims, 0), 0);
    return libbind_claims_promised(claims, 1);
}

static void a_step_keeps_to_the_proportion_of_its_cores(void **state)
{
    (void)state;
    assert_int_equal(contexts_of_half_a_socket(2, "fabric=psm2"), 2);
    assert_int_equal(contexts_of_half_a_socket(3, "fabric=psm2"), 2);
    assert_int_equal(contexts_of_half_a_socket(8, "fabric=psm2"), 2);
    assert_int_equal(contexts_of_half_a_socket(9, "fabric=psm2"), 3);
    assert_int_equal(contexts_of_half_a_socket(6, "share=2"), 2);
    assert_int_equal(contexts_of_half_a_socket(4, "share=1"), 4);
    assert_int_equal(contexts_of_half_a_socket(2, "endpoints=2"), 4);
}

static void the_proportion_holds_across_units(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();

    PLAN(.contexts = {2, 2}, .tasks = 6, .cpus = "1-4", .policy = "share=3", .claims = claims);
    assert_int_equal(libbind_claims_promised(claims, 0) + libbind_claims_promised(claims, 1), 2);
}

static void the_proportion_leaves_a_lone_task_its_nearest_unit(void **state)
{
    (void)state;
    struct result *step =
        PLAN(.contexts = {3, 3}, .tasks = 5, .cpus = "0-4", .policy = "fabric=psm2");

    assert_string_equal(values_of(step, "HFI_UNIT"), "0 0 0 0 1");
    assert_string_equal(values_of(step, "PSM2_MAX_CONTEXTS_PER_JOB"), "2 2 2 2 1");
}

static void steps_of_one_user_fill_the_same_contexts(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {4}, .tasks = 2, .policy = "share=3", .claims = new_claims()};
    struct result *first = must_plan(request);
    struct result *second = must_plan(request);

    assert_string_equal(values_of(first, "MPI_LOCALRANKID"), "0 1");
    assert_string_equal(values_of(second, "MPI_LOCALRANKID"), "0 1");
    assert_string_equal(values_of(second, "MPI_LOCALNRANKS"), "6 6");
    assert_string_equal(values_of(first, "FI_PSM2_UUID"), values_of(second, "FI_PSM2_UUID"));
    assert_int_equal(libbind_claims_promised(request.claims, 0), 2);

    request.user = 1000;
    assert_string_not_equal(values_of(must_plan(request), "FI_PSM2_UUID"),
                            values_of(first, "FI_PSM2_UUID"));
    assert_int_equal(libbind_claims_promised(request.claims, 0), 3);
    request.user = 0;
    request.policy = "share=2";
    assert_string_equal(values_of(must_plan(request), "MPI_LOCALRANKID"), "2 5");
}

static void a_step_that_shares_alone_has_its_own_ranks(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {36}, .tasks = 8, .policy = "share=4");

    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "0 1 2 3 4 5 6 7");
    assert_string_equal(value_for(step, 0, "MPI_LOCALNRANKS"), "8");
    assert_string_equal(value_for(step, 0, "PSM2_MAX_CONTEXTS_PER_JOB"), "2");
}

static void share_gives_way_to_what_fits(void **state)
{
    (void)state;
    assert_complains(PLAN(.contexts = {2}, .tasks = 6, .policy = "share=2"), "3 ways, not 2");
    assert_complains(TRY(.contexts = {2}, .tasks = 3, .policy = "share=1"), "share=1 forbids");
}

static void the_key_is_equal_on_nodes_that_differ(void **state)
{
    (void)state;
    const char *policies[] = {"auto", "fabric=psm2", "share=2"};

    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct request request = {
            .contexts = {4}, .tasks = 8, .policy = policies[i], .name = "7.0", .nodes = 2};
        struct result *full = must_plan(request);

        request.tasks = 1;
        assert_string_equal(value_for(full, 7, "FI_PSM2_UUID"),
                            value_for(must_plan(request), 0, "FI_PSM2_UUID"));
    }
    struct result *step = PLAN(.contexts = {4}, .tasks = 5);
    assert_int_equal(strlen(value_for(step, 0, "FI_PSM2_UUID")), 36);
    assert_string_not_equal(value_for(step, 0, "FI_PSM2_UUID"),
                            value_for(PLAN(.contexts = {4}, .tasks = 5), 0, "FI_PSM2_UUID"));
}

static void a_launcher_is_left_alone_unless_it_declares(void **state)
{
    (void)state;
    struct request request = {.contexts = {1}, .tasks = 2, .program = "/usr/bin/orted"};
    struct result *step = must_plan(request);

    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "- -");
    assert_string_equal(values_of(step, "HFI_UNIT"), "- -");
    request.site = "share=2";
    assert_string_equal(values_of(must_plan(request), "MPI_LOCALRANKID"), "- -");
    request.policy = "fabric=psm2";
    assert_string_equal(values_of(must_plan(request), "MPI_LOCALRANKID"), "0 1");
}

static void a_topology_file_alone_sets_no_limit(void **state)
{
    (void)state;
    struct result *step =
        PLAN(.contexts_unknown = true, .tasks = MAX_TASKS, .policy = "fabric=psm2");

    assert_string_equal(value_for(step, 0, "PSM2_MULTI_EP"), "-");
    step = PLAN(.contexts_unknown = true, .tasks = 8, .policy = "share=2");
    assert_string_equal(values_of(step, "PSM2_MAX_CONTEXTS_PER_JOB"), "2 2 2 2 2 2 2 2");
}

static void a_launchers_lone_task_gets_nothing_that_limits_its_ranks(void **state)
{
    (void)state;
    struct request request = {.contexts = {4, 4},
                              .tasks = 1,
                              .policy = "safe,share=4",
                              .program = "hydra_bstrap_proxy",
                              .claims = new_claims()};

    assert_string_equal(names_set(must_plan(request)), "");
    request.policy = "safe,endpoints=2";
    assert_string_equal(names_set(must_plan(request)), "PSM2_MULTI_EP,PSM2_DEVICES");
    assert_int_equal(request.claims->count, 0);
}

static void an_undeclared_task_chooses_among_equally_near_units(void **state)
{
    (void)state;
    struct request request = {.contexts = {4, 4}, .twin_units = true, .tasks = 1};

    assert_string_equal(values_of(must_plan(request), "HFI_UNIT"), "-");
    assert_string_equal(values_of(must_plan(request), "HFI_NO_CPUAFFINITY"), "1");
    assert_string_equal(values_of(PLAN(.contexts = {4, 4}, .tasks = 1), "HFI_UNIT"), "-");
    request.tasks = 8;
    assert_string_equal(values_of(must_plan(request), "HFI_UNIT"), "- - - - - - - -");
    request.tasks = 9;
    assert_null(strchr(values_of(must_plan(request), "HFI_UNIT"), '-'));

    request.tasks = 1;
    request.policy = "fabric=psm2";
    assert_string_equal(values_of(must_plan(request), "HFI_UNIT"), "0");
    request.policy = NULL;
    request.outside[0] = 4;
    assert_string_equal(values_of(must_plan(request), "HFI_UNIT"), "1");
}

/* Of 16 contexts, a process that the ledger does not know held 7 when a step claimed 7. */
static void outsiders_are_forgotten_once_the_claims_explain_what_is_in_use(void **state)
{
    (void)state;
    struct request request = {.contexts = {16},
                              .outside = {7},
                              .tasks = 7,
                              .policy = "fabric=psm2",
                              .claims = new_claims()};

    must_plan(request);
    request.tasks = 8;
    request.policy = NULL;
    assert_string_equal(value_for(must_plan(request), 0, "PSM2_MULTI_EP"), "-");
    request.tasks = 4;
    request.policy = "endpoints=2";
    must_plan(request);
}

static void add_claim(struct libbind_claims *claims, const char *stored)
{
    struct claim claim;

    assert_int_equal(claim_decode(stored, strlen(stored), &claim, NULL), 0);
    assert_int_equal(claims_add(claims, &claim, NULL), 0);
}

/* Two steps share a context. One saw 3 outsiders, which have gone. The other saw 1, which may be an
 * undeclared step that still runs. A ledger lists them in any order. */
static void sharers_outsiders_count_alike_in_any_order(void **state)
{
    (void)state;
    static const char *const sharers[] = {
        "claim 1 0 7 1 1 2.0\nplace 0 0 2 1 3\n",
        "claim 1 0 7 1 1 2.1\nplace 0 0 2 1 1\nbeside abc\n",
    };

    for (unsigned first = 0; first < 2; first++) {
        struct libbind_claims *claims = new_claims();

        text_add(&claims->running, "abc");
        add_claim(claims, sharers[first]);
        add_claim(claims, sharers[!first]);
        add_claim(claims, "claim 1 0 8 0 1 2.2\nplace 0 0 0 3 0\n");
        assert_int_equal(claims_merge(claims, NULL), 0);
        assert_complains(
            TRY(.contexts = {8}, .outside = {4}, .tasks = 5, .policy = "share=1", .claims = claims),
            "4 promised to other steps, 1 held by other processes");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(no_active_unit_sets_nothing),
        FABRIC_TEST(tasks_that_fit_get_the_nearest_unit_and_no_more),
        FABRIC_TEST(tasks_spill_before_they_share),
        FABRIC_TEST(only_a_declared_step_shares_more_than_four_ways),
        FABRIC_TEST(several_endpoints_never_share),
        FABRIC_TEST(a_claim_is_planned_round),
        FABRIC_TEST(an_unopened_claim_hides_no_outsider),
        FABRIC_TEST(an_open_claim_is_counted_once),
        FABRIC_TEST(busy_neighbours_earn_no_warning),
        FABRIC_TEST(a_step_keeps_to_the_proportion_of_its_cores),
        FABRIC_TEST(the_proportion_holds_across_units),
        FABRIC_TEST(the_proportion_leaves_a_lone_task_its_nearest_unit),
        FABRIC_TEST(steps_of_one_user_fill_the_same_contexts),
        FABRIC_TEST(a_step_that_shares_alone_has_its_own_ranks),
        FABRIC_TEST(share_gives_way_to_what_fits),
        FABRIC_TEST(the_key_is_equal_on_nodes_that_differ),
        FABRIC_TEST(a_launcher_is_left_alone_unless_it_declares),
        FABRIC_TEST(a_topology_file_alone_sets_no_limit),
        FABRIC_TEST(a_launchers_lone_task_gets_nothing_that_limits_its_ranks),
        FABRIC_TEST(an_undeclared_task_chooses_among_equally_near_units),
        FABRIC_TEST(outsiders_are_forgotten_once_the_claims_explain_what_is_in_use),
        FABRIC_TEST(sharers_outsiders_count_alike_in_any_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
