/* OPX, TCP, the multiplexer and avoid=. */
#include "support.h"

#include <string.h>

static void opx_shares_by_endpoint(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();
    struct result *step =
        PLAN(.contexts = {4, 4}, .tasks = 4, .policy = "fabric=opx,endpoints=3", .claims = claims);

    assert_string_equal(values_of(step, "FI_OPX_HFI_SELECT"), "0 0 1 1");
    assert_string_equal(values_of(step, "FI_OPX_CONTEXT_SHARING"), "1 1 1 1");
    assert_string_equal(values_of(step, "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"), "2 2 2 2");
    assert_string_equal(values_of(step, "FI_OPX_UUID"), "- - - -");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "- - - -");
    assert_string_equal(values_of(step, "MPI_LOCALRANKID"), "- - - -");
    assert_int_equal(libbind_claims_promised(claims, 0), 3);

    step = PLAN(.contexts = {4}, .tasks = 2, .environment = {"FI_PROVIDER=opx"});
    assert_string_equal(values_of(step, "FI_OPX_HFI_SELECT"), "0 0");
    assert_string_equal(values_of(step, "FI_OPX_CONTEXT_SHARING"), "- -");
    assert_complains(TRY(.contexts = {1}, .tasks = 2, .policy = "fabric=opx",
                         .environment = {"FI_OPX_CONTEXT_SHARING=off"}),
                     "FI_OPX_CONTEXT_SHARING is off");
}

static void opx_steps_pool_with_each_other_only(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {4}, .tasks = 1, .policy = "fabric=opx,share=3", .claims = new_claims()};
    struct result *first = must_plan(request);

    assert_string_equal(values_of(first, "FI_OPX_UUID"),
                        values_of(must_plan(request), "FI_OPX_UUID"));
    assert_int_equal(strlen(values_of(first, "FI_OPX_UUID")), 32);
    assert_int_equal(libbind_claims_promised(request.claims, 0), 1);
    request.policy = "share=3";
    must_plan(request);
    assert_int_equal(libbind_claims_promised(request.claims, 0), 2);
}

static void tcp_takes_no_context(void **state)
{
    (void)state;
    struct libbind_claims *claims = new_claims();
    struct result *step =
        PLAN(.contexts = {1}, .tasks = 99, .policy = "fabric=tcp,endpoints=2", .claims = claims);

    assert_string_equal(value_for(step, 0, "FI_PROVIDER"), "tcp");
    assert_string_equal(value_for(step, 0, "OMPI_MCA_mtl"), "^psm2,ofi");
    assert_string_equal(value_for(step, 0, "HFI_UNIT"), "-");
    assert_int_equal(libbind_claims_promised(claims, 0), 0);
    assert_complains(PLAN(.tasks = 1, .policy = "fabric=tcp", .environment = {"FI_PROVIDER=psm2"}),
                     "FI_PROVIDER is already set");
}

static void streams_load_the_multiplexer_and_count_as_two(void **state)
{
    (void)state;
    struct request request = {
        .contexts = {4}, .tasks = 1, .policy = "streams=800", .claims = new_claims()};
    struct result *step = must_plan(request);

    assert_string_equal(values_of(step, "LD_PRELOAD"), "/mux.so");
    assert_string_equal(values_of(step, "PSM2_MULTI_EP"), "1");
    assert_string_equal(values_of(step, "PSM2_DEVICES"), "self,shm,hfi");
    assert_int_equal(libbind_claims_promised(request.claims, 0), 2);

    request = (struct request){.tasks = 1, .policy = "streams=2"};
    request.environment[0] = "LD_PRELOAD=/a/mux.so /b.so";
    assert_string_equal(values_of(must_plan(request), "LD_PRELOAD"), "/a/mux.so /b.so:/mux.so");
    request.environment[0] = "LD_PRELOAD=/b.so /mux.so";
    assert_string_equal(values_of(must_plan(request), "LD_PRELOAD"), "-");
}

static void streams_keep_a_launchers_hook(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {4}, .tasks = 1, .policy = "streams=2");

    step->step->preload = "/hook.so";
    assert_string_equal(values_of(step, "LD_PRELOAD"), "/hook.so:/mux.so");

    step = PLAN(.contexts = {4}, .tasks = 1, .policy = "streams=auto");
    step->step->preload = "/hook.so";
    assert_string_equal(values_of(step, "LD_PRELOAD"), "libanl.so.1:/hook.so");
    assert_string_equal(values_of(step, "LD_LIBRARY_PATH"), "/auto");
}

static void avoid_merges_with_the_users_list(void **state)
{
    (void)state;
    static char *const lists[][2] = {
        {NULL, "^ucx"},
        {"OMPI_MCA_osc=", "^ucx"},
        {"OMPI_MCA_osc=^pt2pt", "^pt2pt,ucx"},
        {"OMPI_MCA_osc=^ucx2, rdma", "^ucx2,rdma,ucx"},
        {"OMPI_MCA_osc=sm,ucx,rdma", "sm,rdma"},
        {"OMPI_MCA_osc=^ucx,pt2pt,", "^ucx,pt2pt"},
        {"OMPI_MCA_osc=ucx", "-"},
    };
    struct result *step = NULL;

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        step = PLAN(.tasks = 1, .policy = "avoid=ucx-osc", .environment = {lists[i][0]});
        assert_string_equal(values_of(step, "OMPI_MCA_osc"), lists[i][1]);
    }
    assert_complains(step, "OMPI_MCA_osc asks for what avoid=ucx-osc avoids");

    step = PLAN(.tasks = 1, .policy = "avoid=xpmem");
    assert_string_equal(values_of(step, "OMPI_MCA_smsc"), "^xpmem");
    assert_string_equal(values_of(step, "OMPI_MCA_btl_vader_single_copy_mechanism"), "cma");
    assert_string_equal(values_of(step, "OMPI_MCA_osc"), "-");
}

static void each_provider_that_the_step_may_use_is_told_to_share(void **state)
{
    (void)state;
    static const struct {
        const char *policy;
        char *variables[2];
        bool psm2;
        bool opx;
    } cases[] = {
        {"safe", {NULL}, true, true},
        {"safe", {"FI_PROVIDER=psm2"}, true, false},
        {"safe", {"FI_PROVIDER=OPX"}, false, true},
        {"safe", {"FI_PROVIDER=shm,opx,tcp;ofi_rxm"}, false, true},
        {"safe", {"FI_PROVIDER=opx,psm2"}, true, true},
        {"safe", {"FI_PROVIDER=^psm2"}, true, true},
        {"safe", {"FI_PROVIDER=^opx,verbs"}, true, false},
        {"safe", {"FI_PROVIDER=opx2"}, true, false},
        {"safe", {"I_MPI_OFI_PROVIDER=opx"}, false, true},
        {"safe", {"I_MPI_OFI_PROVIDER=opx", "FI_PROVIDER=psm2"}, true, true},
        {"fabric=psm2", {NULL}, true, false},
        {"fabric=opx", {"FI_PROVIDER=psm2"}, false, true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct result *step = PLAN(.contexts = {4}, .tasks = 9, .policy = cases[i].policy,
                                   .environment = {cases[i].variables[0], cases[i].variables[1]});

        assert_string_equal(value_for(step, 8, "MPI_LOCALNRANKS"), cases[i].psm2 ? "9" : "-");
        assert_string_equal(value_for(step, 8, "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"),
                            cases[i].opx ? "3" : "-");
        assert_string_equal(value_for(step, 8, "FI_OPX_UUID"), "-");
    }
}

static void opx_shares_past_four_ways_only_if_declared(void **state)
{
    (void)state;
    struct request request = {.contexts = {2}, .tasks = 16, .environment = {"FI_PROVIDER=opx"}};
    struct result *step = must_plan(request);

    assert_complains(step, "even when shared 4 ways");
    assert_complains(step, "use fabric=opx");
    assert_string_equal(value_for(step, 0, "FI_OPX_CONTEXT_SHARING"), "-");

    request.policy = "fabric=opx";
    step = must_plan(request);
    assert_string_equal(complaints(step), "");
    assert_string_equal(value_for(step, 0, "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"), "8");
}

static void what_stops_psm2_from_sharing_does_not_stop_opx(void **state)
{
    (void)state;
    static char *const obstacles[] = {"PSM2_MULTI_EP=1", "PSM2_SHAREDCONTEXTS=0",
                                      "PSM2_RANKS_PER_CONTEXT=1", "MPI_LOCALNRANKS=3"};

    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        struct request request = {
            .contexts = {4}, .tasks = 8, .policy = "safe", .environment = {obstacles[i]}};
        struct result *step = must_plan(request);

        assert_complains(step, "8 tasks need 8 PSM2 contexts");
        assert_string_equal(value_for(step, 7, "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"), "2");
        assert_string_equal(value_for(step, 7, "HFI_UNIT"), "-");
        assert_string_equal(value_for(step, 7, "PSM2_MAX_CONTEXTS_PER_JOB"), "-");

        request.environment[1] = "FI_PROVIDER=psm2";
        assert_string_equal(value_for(must_plan(request), 7, "FI_OPX_CONTEXT_SHARING"), "-");
    }
}

static void tcp_yields_to_intel_mpis_provider(void **state)
{
    (void)state;
    struct request request = {
        .tasks = 1, .policy = "fabric=tcp", .environment = {"I_MPI_OFI_PROVIDER=psm2"}};
    struct result *step = must_plan(request);

    assert_string_equal(values_of(step, "FI_PROVIDER"), "-");
    assert_complains(step, "I_MPI_OFI_PROVIDER is already set");
    request.environment[0] = "I_MPI_OFI_PROVIDER=tcp";
    assert_string_equal(values_of(must_plan(request), "FI_PROVIDER"), "tcp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(opx_shares_by_endpoint),
        FABRIC_TEST(opx_steps_pool_with_each_other_only),
        FABRIC_TEST(tcp_takes_no_context),
        FABRIC_TEST(streams_load_the_multiplexer_and_count_as_two),
        FABRIC_TEST(streams_keep_a_launchers_hook),
        FABRIC_TEST(avoid_merges_with_the_users_list),
        FABRIC_TEST(each_provider_that_the_step_may_use_is_told_to_share),
        FABRIC_TEST(opx_shares_past_four_ways_only_if_declared),
        FABRIC_TEST(what_stops_psm2_from_sharing_does_not_stop_opx),
        FABRIC_TEST(tcp_yields_to_intel_mpis_provider),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
