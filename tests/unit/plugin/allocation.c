#include "allocation.h"
#include "test.h"

#include <stdio.h>

/* Core n has CPUs n and n + 8. */
#define SMT "pack:2 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"

static const struct declaration unknown;

static char *step_cpus(const char *topology, const char *cpuset, struct allocation allocation,
                       struct declaration declaration)
{
    struct libbind_node *node = libbind_node_load(topology, NULL);
    struct numbers cpus;
    assert_non_null(node);
    assert_true(numbers_parse(&cpus, cpuset));
    bool known = allocation_cpus(&allocation, &declaration, node, &cpus);
    libbind_node_free(node);
    return known ? numbers_text(&cpus) : strdup("unknown");
}

TEST(slurm_numbers_cores)
{
    assert_text(step_cpus(SMT, "0-15", (struct allocation){"0,4", 4}, unknown), "0,4,8,12");
    assert_text(step_cpus("pack:2 core:4 pu:1", "0-7", (struct allocation){"2-3", 2}, unknown),
                "2-3");
}

TEST(a_cpuset_of_the_right_size_is_the_answer)
{
    assert_text(step_cpus(SMT, "1,9", (struct allocation){"2-3", 2}, unknown), "1,9");
}

TEST(a_wider_cpuset_still_bounds_the_step)
{
    assert_text(step_cpus(SMT, "0-7", (struct allocation){"1", 2}, unknown), "1");
    assert_text(step_cpus(SMT, "0-3", (struct allocation){"7", 2}, unknown), "unknown");
}

TEST(the_declaration_tells_cores_from_threads)
{
    struct allocation two = {"2-3", 2};
    struct declaration by_thread = {.cores = 16, .threads_per_core = 1, .cpus = 16};
    struct declaration by_core = {.cores = 8, .threads_per_core = 2, .cpus = 8};
    struct declaration without_threads = {.cores = 8, .threads_per_core = 1, .cpus = 8};
    assert_text(step_cpus(SMT, "0-15", two, by_thread), "1,9");
    assert_text(step_cpus(SMT, "0-15", two, by_core), "2-3,10-11");
    assert_text(step_cpus(SMT, "0-15", two, without_threads), "unknown");
    assert_text(step_cpus(SMT, "0-15", two, unknown), "unknown");
}

TEST(too_few_declared_threads_give_no_answer)
{
    assert_text(step_cpus("core:4 pu:4", "0-15", (struct allocation){"1", 2}, unknown), "unknown");
}

TEST(numbers_past_the_hardware_wrap)
{
    assert_text(step_cpus("core:4 pu:1", "0-3", (struct allocation){"6", 1}, unknown), "2");
}

TEST(a_list_that_slurm_cut_is_not_believed)
{
    char list[1024];
    int length = snprintf(list, sizeof list, "0");
    unsigned cores = 1;
    for (; length < (int)sizeof list - 1; cores++)
        length += snprintf(list + length, sizeof list - length, ",%u", 1000 + 2 * cores);
    assert_text(step_cpus("core:2048 pu:1", "0-2047", (struct allocation){list, cores}, unknown),
                "unknown");
}

TEST(a_whole_node_lacks_only_specialised_cores)
{
    struct declaration node = {.cores = 8, .threads_per_core = 2, .cpus = 16, .job_cpus = 14};
    assert_true(is_whole_node("0-6", &node));
    assert_false(is_whole_node("0-5", &node));
    assert_false(is_whole_node("0-7", &unknown));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_numbers_cores),
        cmocka_unit_test(a_cpuset_of_the_right_size_is_the_answer),
        cmocka_unit_test(a_wider_cpuset_still_bounds_the_step),
        cmocka_unit_test(the_declaration_tells_cores_from_threads),
        cmocka_unit_test(too_few_declared_threads_give_no_answer),
        cmocka_unit_test(numbers_past_the_hardware_wrap),
        cmocka_unit_test(a_list_that_slurm_cut_is_not_believed),
        cmocka_unit_test(a_whole_node_lacks_only_specialised_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
