#include "numbers.h"
#include "test.h"

TEST(wrong_and_empty_lists_are_refused)
{
    const char *const lists[] = {NULL, "", "8192", "0-4294967297", "3-1", "-1", "1x", "GPU-abcd"};
    struct set numbers;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        assert_false(parse_list(lists[i], MAX_CPUS, &numbers));
    assert_true(parse_list("3,0,1,2,8191", MAX_CPUS, &numbers));
    assert_text(set_as_list(&numbers, NULL), "0-3,8191");
}

TEST(a_count_is_a_whole_number)
{
    unsigned count;
    assert_true(parse_count("12", &count));
    assert_int_equal(count, 12);
    assert_false(parse_count("4294967297", &count));
    assert_false(parse_count("-1", &count));
    assert_false(parse_count("2(x3)", &count));
    assert_false(parse_count(NULL, &count));
}

TEST(the_first_fullest_node_is_found)
{
    assert_int_equal(fullest_node("4(x3),3").node, 0);
    assert_int_equal(fullest_node("2(x3),5(x2),1,5").node, 3);
    assert_int_equal(fullest_node("2(x3),5(x2),1,5").tasks, 5);
    assert_int_equal(fullest_node("1,2(x").tasks, 0);
    assert_int_equal(fullest_node(NULL).node, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_and_empty_lists_are_refused),
        cmocka_unit_test(a_count_is_a_whole_number),
        cmocka_unit_test(the_first_fullest_node_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
