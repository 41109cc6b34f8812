/* Whose each variable is, and what OpenMP is told. */
#include "support.h"

#include "base/strings.h"

#include <stdlib.h>

#define FOUR_CORES "core:4 pu:2"
#define ENVIRONMENT(...)                                                                           \
    .environment = (char *[])                                                                      \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

static void assert_gets(const char *name, const char *expected, struct request request)
{
    struct planned planned = plan_request(request);

    assert_variable(&planned, request.tasks - 1, name, expected);
    planned_free(&planned);
}

static char **environment_after(struct request request)
{
    struct planned planned = plan_request(request);
    char **environment = libbind_plan_environment(planned.plan, 0, NULL);

    planned_free(&planned);
    return environment;
}

static void add_launcher(struct libbind_step *step)
{
    assert_int_equal(libbind_step_set_text(step, LIBBIND_STEP_LAUNCHERS, "dask,ray", NULL), 0);
}

static void threads_are_set_only_where_that_is_safe(void **state)
{
    const char *name = "OMP_NUM_THREADS";

    (void)state;
    assert_gets(name, "2", REQUEST(FOUR_CORES, .tasks = 2));
    assert_gets(name, "3", REQUEST(FOUR_CORES, .tasks = 1, .cpus_per_task = 3));
    assert_gets(name, NULL, REQUEST(FOUR_CORES, .tasks = 1));
    assert_gets(name, NULL, REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=off"));
    assert_gets(name, NULL, REQUEST(FOUR_CORES, .tasks = 2, .policy = "off"));
    assert_gets(name, "7", REQUEST(FOUR_CORES, .tasks = 2, ENVIRONMENT("OMP_NUM_THREADS=7")));
}

static void a_launcher_gets_threads_only_if_the_job_asks(void **state)
{
    const char *name = "OMP_NUM_THREADS";

    (void)state;
    assert_gets(name, NULL,
                REQUEST(FOUR_CORES, .tasks = 1, .cpus_per_task = 4, .program = "/bin/orted"));
    assert_gets(name, NULL,
                REQUEST(FOUR_CORES, .tasks = 2, .program = "flux", .site = "threads=1"));
    assert_gets(name, NULL,
                REQUEST(FOUR_CORES, .tasks = 2, .program = "ray", .adjust = add_launcher));
    assert_gets(name, "2", REQUEST(FOUR_CORES, .tasks = 2, .program = "fluxes"));
    assert_gets(name, "1",
                REQUEST(FOUR_CORES, .tasks = 2, .program = "flux", .policy = "threads=1"));
}

static void threads_are_pinned_only_on_request(void **state)
{
    const char *name = "OMP_PLACES";

    (void)state;
    assert_gets(name, NULL, REQUEST(FOUR_CORES, .tasks = 2));
    assert_gets(name, "cores", REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=pin"));
    assert_gets(name, "threads", REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=pin,smt=2"));
    assert_gets(name, "{4,5},{6,7}",
                REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=pin,bind=node"));
    assert_gets(
        name, NULL,
        REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=pin", ENVIRONMENT("KMP_AFFINITY=compact")));
}

static void an_outer_launchs_variables_are_not_the_users(void **state)
{
    const char *name = "OMP_NUM_THREADS";
    char **outer = environment_after(REQUEST(FOUR_CORES, .tasks = 2, .policy = "omp=pin"));

    (void)state;
    assert_gets(name, "1", REQUEST(FOUR_CORES, .tasks = 4, .environment = outer));
    assert_gets(name, NULL, REQUEST(FOUR_CORES, .tasks = 1, .environment = outer));
    assert_gets("OMP_PLACES", NULL, REQUEST(FOUR_CORES, .tasks = 4, .environment = outer));

    char **inner =
        environment_after(REQUEST(FOUR_CORES, .tasks = 2, .policy = "off", .environment = outer));
    assert_int_equal(strings_count(inner), 0);

    assert_string_equal(outer[0], "OMP_NUM_THREADS=2");
    outer[0] = "OMP_NUM_THREADS=3";
    assert_gets(name, "3", REQUEST(FOUR_CORES, .tasks = 4, .environment = outer));
    free(inner);
    free(outer);
}

static void a_merged_value_goes_back_to_the_users(void **state)
{
    char **outer = environment_after(REQUEST(FOUR_CORES, .tasks = 1, .policy = "avoid=ucx-osc",
                                             ENVIRONMENT("OMPI_MCA_osc=^pt2pt")));
    char **inner = environment_after(REQUEST(FOUR_CORES, .tasks = 1, .environment = outer));

    (void)state;
    assert_says(outer[0], "ucx");
    assert_int_equal(strings_count(inner), 1);
    assert_string_equal(inner[0], "OMPI_MCA_osc=^pt2pt");
    free(inner);
    free(outer);
}

static void a_mangled_record_removes_nothing(void **state)
{
    (void)state;
    assert_gets("A", "1",
                REQUEST(FOUR_CORES, .tasks = 1,
                        ENVIRONMENT("A=1", "odd", "LIBBIND_SET=,=,A,A=,A=zz,odd=0")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_are_set_only_where_that_is_safe),
        cmocka_unit_test(a_launcher_gets_threads_only_if_the_job_asks),
        cmocka_unit_test(threads_are_pinned_only_on_request),
        cmocka_unit_test(an_outer_launchs_variables_are_not_the_users),
        cmocka_unit_test(a_merged_value_goes_back_to_the_users),
        cmocka_unit_test(a_mangled_record_removes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
