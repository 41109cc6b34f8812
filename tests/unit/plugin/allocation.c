#include "allocation.h"
#include "numbers.h"
#include "test.h"

#include <stdio.h>

/* Core n has CPUs n and n + 8. */
#define SMT "pack:2 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"

static const struct declaration unknown;

static char *judge(const char *topology, const char *cpuset, struct allocation allocation,
                   struct evidence evidence)
{
    struct libbind_node *node = libbind_node_load(topology, NULL);
    struct set cpus;
    assert_non_null(node);
    assert_true(parse_list(cpuset, MAX_CPUS, &cpus));
    bool known = allocation_cpus(&allocation, &evidence, node, &cpus);
    libbind_node_free(node);
    return known ? set_as_list(&cpus, NULL) : strdup("unknown");
}

static char *step_cpus(const char *topology, const char *cpuset, struct allocation allocation,
                       struct declaration declaration)
{
    return judge(topology, cpuset, allocation, (struct evidence){.declaration = declaration});
}

/* With task/affinity alone, on the SMT node. */
static char *masked_cpus(struct allocation allocation, const char *list, bool some_offline)
{
    struct set masks;
    assert_true(parse_list(list, MAX_CPUS, &masks));
    return judge(SMT, "0-15", allocation,
                 (struct evidence){.masks = &masks, .some_offline = some_offline});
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

TEST(the_list_is_believed_only_where_the_masks_bear_it_out)
{
    assert_text(masked_cpus((struct allocation){"0-1", 4}, "0", false), "0-1,8-9");
    assert_text(masked_cpus((struct allocation){"0-1", 4}, "0-15", false), "0-1,8-9");
    assert_text(masked_cpus((struct allocation){"0-1", 4}, "1-2,9-10", false), "1-2,9-10");
}

TEST(the_masks_tell_cores_from_threads)
{
    assert_text(masked_cpus((struct allocation){"2-3", 2}, "2-3", false), "2-3,10-11");
    assert_text(masked_cpus((struct allocation){"2-3", 2}, "1,9", false), "1,9");
    assert_text(masked_cpus((struct allocation){"0-1", 2}, "0,8", false), "0,8");
    assert_text(masked_cpus((struct allocation){"0", 1}, "0", false), "0");
    assert_text(masked_cpus((struct allocation){"15", 1}, "15", false), "15");
}

TEST(where_the_masks_cover_only_part_the_declaration_gives_the_rest)
{
    struct declaration by_core = {.cores = 8, .threads_per_core = 2, .cpus = 8};
    struct declaration by_thread = {.cores = 16, .threads_per_core = 1, .cpus = 16};
    struct allocation four = {"0-3", 4};
    struct set first = {0};
    set_add(&first, 0);
    assert_text(judge(SMT, "0-15", four, (struct evidence){by_core, &first, false}), "0-3,8-11");
    assert_text(judge(SMT, "0-15", four, (struct evidence){by_thread, &first, false}), "0");
    assert_text(judge("core:8 pu:1", "0-7", four, (struct evidence){by_core, &first, true}), "0-3");
    assert_text(judge("core:7 pu:1", "0-6", four, (struct evidence){by_core, &first, true}), "0");
}

TEST(with_cpus_offline_slurms_numbers_count_for_nothing)
{
    struct allocation half = {"0-3", 8};
    struct declaration before = {.cores = 8, .threads_per_core = 2, .cpus = 16};
    struct declaration since_boot = {.cores = 8, .threads_per_core = 1, .cpus = 8};
    assert_text(masked_cpus(half, "0-1", true), "0-1");
    assert_text(masked_cpus((struct allocation){"0-7", 16}, "4-7", true), "4-7");
    assert_text(judge("core:8 pu:1", "0-7", half, (struct evidence){before, NULL, true}),
                "unknown");
    assert_text(judge("core:8 pu:1", "0-3", half, (struct evidence){before, NULL, true}), "0-3");
    assert_text(judge("core:8 pu:1", "0-7", (struct allocation){"2", 1},
                      (struct evidence){since_boot, NULL, true}),
                "2");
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
        cmocka_unit_test(the_list_is_believed_only_where_the_masks_bear_it_out),
        cmocka_unit_test(the_masks_tell_cores_from_threads),
        cmocka_unit_test(where_the_masks_cover_only_part_the_declaration_gives_the_rest),
        cmocka_unit_test(with_cpus_offline_slurms_numbers_count_for_nothing),
        cmocka_unit_test(a_whole_node_lacks_only_specialised_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
