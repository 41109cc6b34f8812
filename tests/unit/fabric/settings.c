/* The user's own PSM2 variables are kept, and counted. */
#include "support.h"

static void hfi_unit_confines_the_step(void **state)
{
    (void)state;
    struct request request = {.contexts = {4, 2},
                              .tasks = 4,
                              .policy = "fabric=psm2",
                              .environment = {"HFI_UNIT=1"},
                              .claims = new_claims()};
    struct result *step = must_plan(request);

    assert_string_equal(values_of(step, "HFI_UNIT"), "- - - -");
    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "0 1 2 3");
    assert_int_equal(libbind_claims_promised(request.claims, 0), 0);
    assert_int_equal(libbind_claims_promised(request.claims, 1), 2);

    request.environment[0] = "HFI_UNIT=99999999999";
    assert_complains(try_plan(request), "HFI_UNIT names no active unit");
    request.policy = "auto";
    assert_complains(must_plan(request), "HFI_UNIT names no active unit");
}

static void multirail_takes_a_context_on_every_rail(void **state)
{
    (void)state;
    struct request request = {.contexts = {4, 2, 3},
                              .tasks = 3,
                              .policy = "fabric=psm2",
                              .environment = {"PSM2_MULTIRAIL=1"},
                              .claims = new_claims()};
    struct result *step = must_plan(request);

    assert_string_equal(values_of(step, "HFI_UNIT"), "- - -");
    assert_string_equal(values_of(step, "PSM2_MAX_CONTEXTS_PER_JOB"), "2 2 2");
    for (unsigned unit = 0; unit < 3; unit++)
        assert_int_equal(libbind_claims_promised(request.claims, unit), 2);

    request.environment[1] = "PSM2_MULTIRAIL_MAP=0:1,2:1";
    request.claims = new_claims();
    must_plan(request);
    assert_int_equal(libbind_claims_promised(request.claims, 1), 0);
    assert_int_equal(libbind_claims_promised(request.claims, 2), 3);
}

static void a_unit_left_to_psm2_may_be_any(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();
    struct result *step = PLAN(.contexts = {2, 2}, .tasks = 4, .policy = "nic=off");

    assert_string_equal(values_of(step, "HFI_UNIT"), "- - - -");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "- - - -");
    PLAN(.contexts = {2, 2}, .tasks = 1, .policy = "nic=off,fabric=psm2", .claims = claims);
    assert_int_equal(libbind_claims_promised(claims, 0), 1);
    assert_int_equal(libbind_claims_promised(claims, 1), 1);
}

static void some_settings_rule_out_sharing(void **state)
{
    (void)state;
    static char *const settings[][2] = {
        {"PSM2_MULTI_EP=yes", "PSM2_MULTI_EP is on"},
        {"PSM2_SHAREDCONTEXTS=0", "PSM2_SHAREDCONTEXTS is off"},
        {"PSM2_RANKS_PER_CONTEXT=1", "one endpoint a context"},
        {"MPI_LOCALRANKID=0", "is already set"},
    };

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct result *step = PLAN(.contexts = {2}, .tasks = 3, .environment = {settings[i][0]});

        assert_complains(step, settings[i][1]);
        assert_string_equal(values_of(step, "PSM2_MAX_CONTEXTS_PER_JOB"), "- - -");
    }
}

static void the_users_ranks_serve_on_one_unit(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {2}, .tasks = 3, .environment = {"MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=3"}};

    assert_string_equal(values_of(must_plan(request), "PSM2_MULTI_EP"), "0 0 0");
    request.contexts[0] = request.contexts[1] = 1;
    assert_complains(must_plan(request), "ranks for each");
}

static void multi_ep_off_allows_one_endpoint(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {2}, .tasks = 2, .policy = "endpoints=2",
                               .environment = {"PSM2_MULTI_EP=0"});

    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "- -");
    assert_complains(step, "one endpoint, not 2");
    assert_complains(PLAN(.contexts = {2}, .tasks = 1, .policy = "streams=9",
                          .environment = {"PSM2_MULTI_EP=0"}),
                     "one endpoint, not 2");
}

static void shared_memory_needs_no_context(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();

    PLAN(.contexts = {1}, .tasks = 99, .policy = "fabric=psm2", .claims = claims,
         .environment = {"PSM2_DEVICES=self,shm"});
    assert_int_equal(libbind_claims_promised(claims, 0), 0);
    assert_null(TRY(.contexts = {1}, .tasks = 99, .policy = "fabric=psm2",
                    .environment = {"PSM2_DEVICES=self,HFI"})
                    ->plan);
}

static void the_users_key_stands_and_its_groups_do_not_collide(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {4},
        .tasks = 4,
        .cpus = "0-3",
        .policy = "fabric=psm2",
        .environment = {"OMPI_MCA_orte_precondition_transports=0000000000000001-0000000000000002"},
        .claims = new_claims()};

    assert_string_equal(values_of(must_plan(request), "MPI_LOCALRANKID"), "0 1 2 3");
    struct result *second = must_plan(request);
    assert_string_equal(values_of(second, "FI_PSM2_UUID"), "- - - -");
    assert_string_equal(values_of(second, "MPI_LOCALRANKID"), "2 3 6 7");
    assert_string_equal(values_of(second, "PSM2_MAX_CONTEXTS_PER_JOB"), "4 4 4 4");
}

static void only_slurms_own_key_gives_way_to_share(void **state)
{
    (void)state;
    const char *name = "OMPI_MCA_orte_precondition_transports";
    struct request request = {
        .contexts = {4},
        .tasks = 1,
        .policy = "share=2",
        .environment = {"SLURM_JOB_ID=26",
                        "OMPI_MCA_orte_precondition_transports=0000001a00000003-0000001a00000003"}};

    assert_string_equal(values_of(must_plan(request), name),
                        values_of(PLAN(.contexts = {4}, .tasks = 1, .policy = "share=2"), name));
    request.policy = "fabric=psm2";
    assert_string_equal(values_of(must_plan(request), name), "-");
    request.policy = "share=2";
    request.environment[0] = "SLURM_JOB_ID=27";
    assert_string_equal(values_of(must_plan(request), name), "-");
}

static void hydras_ranks_are_numbered_again_for_each_unit(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {2, 2}, .tasks = 6, .hydra = true,
                               .environment = {"MPI_LOCALRANKID=4", "MPI_LOCALNRANKS=6"});

    assert_string_equal(complaints(step), "");
    assert_string_equal(values_of(step, "HFI_UNIT"), "0 0 0 1 1 1");
    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "0 1 2 0 1 2");
    assert_string_equal(values_of(step, "MPI_LOCALNRANKS"), "3 3 3 3 3 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(hfi_unit_confines_the_step),
        FABRIC_TEST(multirail_takes_a_context_on_every_rail),
        FABRIC_TEST(a_unit_left_to_psm2_may_be_any),
        FABRIC_TEST(some_settings_rule_out_sharing),
        FABRIC_TEST(the_users_ranks_serve_on_one_unit),
        FABRIC_TEST(multi_ep_off_allows_one_endpoint),
        FABRIC_TEST(shared_memory_needs_no_context),
        FABRIC_TEST(the_users_key_stands_and_its_groups_do_not_collide),
        FABRIC_TEST(only_slurms_own_key_gives_way_to_share),
        FABRIC_TEST(hydras_ranks_are_numbered_again_for_each_unit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
