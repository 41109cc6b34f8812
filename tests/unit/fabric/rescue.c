/* What a step that asked for nothing is told, and the second context that some runtimes take. */
#include "support.h"

#include <string.h>

#define ONE_CONTEXT                                                                                \
    "OMPI_MCA_btl,MPIR_CVAR_CH4_OFI_ENABLE_SHARED_CONTEXTS,SHMEM_OFI_DISABLE_SINGLE_EP"

static bool is_short(const struct result *result)
{
    return notes_have(&result->plan->notes, "contexts-short");
}

static void safe_sets_only_what_the_step_could_lack(void **state)
{
    (void)state;
    struct result *step = PLAN(.contexts = {4}, .tasks = 2, .site = "safe");

    assert_string_equal(names_set(step), "");
    assert_false(is_short(step));

    step = PLAN(.contexts = {4}, .tasks = 4, .site = "safe");
    assert_string_equal(names_set(step), ONE_CONTEXT);
    assert_true(notes_have(&step->plan->notes, "second-context"));
    assert_false(is_short(step));

    step = PLAN(.contexts = {4}, .tasks = 13, .site = "safe");
    assert_string_equal(value_for(step, 12, "MPI_LOCALNRANKS"), "13");
    assert_string_equal(value_for(step, 12, "OMPI_MCA_btl"), "^ofi");
    assert_true(is_short(step));

    step = PLAN(.contexts = {4}, .tasks = 17, .site = "safe");
    assert_string_equal(names_set(step), "");
    assert_true(is_short(step));
}

static void safe_names_units_where_psm2_could_crowd_one(void **state)
{
    (void)state;
    struct request request = {.contexts = {4, 4}, .tasks = 6, .site = "safe"};

    assert_string_equal(values_of(must_plan(request), "HFI_UNIT"), "0 1 0 1 0 1");
    request.twin_units = true;
    assert_string_equal(names_set(must_plan(request)), ONE_CONTEXT);
    request.tasks = 4;
    assert_string_equal(names_set(must_plan(request)), "");
    assert_string_equal(
        names_set(PLAN(.contexts = {1, 4}, .tasks = 2, .cpus = "4-7", .site = "safe")), "");
}

static void safe_changes_nothing_without_a_note_that_says_why(void **state)
{
    unsigned changed = 0;

    for (uint64_t run = 0; run < 500; run++) {
        uint64_t seed = run;
        struct request request = {.site = "safe", .twin_units = run % 2};
        unsigned least = NONE;

        for (unsigned unit = 0; unit < 2; unit++) {
            request.contexts[unit] = 1 + draw(&seed, 12);
            request.outside[unit] = draw(&seed, 2) * draw(&seed, request.contexts[unit] + 1);
            least = least_of(least, request.contexts[unit] - request.outside[unit]);
        }
        request.tasks = 1 + draw(&seed, 12);

        struct result *step = must_plan(request);
        if (*names_set(step)) {
            assert_true(is_short(step) || notes_have(&step->plan->notes, "second-context"));
            assert_true(2 * request.tasks > least);
            changed++;
        }
        forget_results(state);
    }
    assert_in_range(changed, 100, 480);
}

static const char *btl_of(struct request request)
{
    return value_for(must_plan(request), 0, "OMPI_MCA_btl");
}

static void the_ofi_btl_is_left_out_where_it_would_not_fit(void **state)
{
    (void)state;
    assert_string_equal(btl_of((struct request){.contexts = {8}, .tasks = 4}), "-");
    assert_string_equal(btl_of((struct request){.contexts = {8}, .tasks = 5}), "^ofi");
    assert_string_equal(btl_of((struct request){.contexts = {8}, .outside = {1}, .tasks = 4}),
                        "^ofi");
    assert_string_equal(btl_of((struct request){.contexts = {8}, .tasks = 4, .most_tasks = 5}),
                        "^ofi");
    assert_string_equal(
        btl_of((struct request){.contexts = {8}, .outside = {4}, .tasks = 2, .most_tasks = 4}),
        "-");
    assert_string_equal(btl_of((struct request){.contexts = {8}, .tasks = 1, .policy = "share=2"}),
                        "^ofi");

    struct request half = {.contexts = {8}, .tasks = 2, .cpus = "0-3", .policy = "fabric=psm2"};
    assert_string_equal(btl_of(half), "-");
    half.tasks = 3;
    assert_string_equal(btl_of(half), "^ofi");
    half.tasks = 1;
    half.nodes = 2;
    assert_string_equal(btl_of(half), "^ofi");
    half.policy = NULL;
    assert_string_equal(btl_of(half), "-");
    half.tasks = 8;
    half.policy = "fabric=off";
    assert_string_equal(btl_of(half), "-");
}

static void the_users_choice_of_open_mpis_components_stands(void **state)
{
    (void)state;
    static char *const cases[][2] = {
        {"OMPI_MCA_btl=^uct,openib", "^uct,openib,ofi"},
        {"OMPI_MCA_btl=^ofi", "-"},
        {"OMPI_MCA_btl=self,ofi", "-"},
        {"OMPI_MCA_btl=self,tcp", "-"},
        {"OMPI_MCA_pml=ob1", "-"},
        {"OMPI_MCA_pml=^ucx", "^ofi"},
        {"OMPI_MCA_mtl=^psm2,ofi", "-"},
        {"OMPI_MCA_mtl=ofi", "^ofi"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            btl_of((struct request){.contexts = {4}, .tasks = 4, .environment = {cases[i][0]}}),
            cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FABRIC_TEST(safe_sets_only_what_the_step_could_lack),
        FABRIC_TEST(safe_names_units_where_psm2_could_crowd_one),
        FABRIC_TEST(safe_changes_nothing_without_a_note_that_says_why),
        FABRIC_TEST(the_ofi_btl_is_left_out_where_it_would_not_fit),
        FABRIC_TEST(the_users_choice_of_open_mpis_components_stands),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
