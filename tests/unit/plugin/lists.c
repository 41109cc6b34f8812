#include "lists.h"
#include "test.h"

static char *folded(const char *list)
{
    struct numbers numbers;
    assert_true(numbers_parse(&numbers, list));
    return numbers_text(&numbers);
}

TEST(lists_are_read_and_folded)
{
    assert_text(folded(""), "");
    assert_text(folded("3,0,1,2,8"), "0-3,8");
    assert_text(folded("63-64,128-191,193"), "63-64,128-191,193");
    assert_text(folded("0-8191"), "0-8191");
}

TEST(the_longest_list_fits)
{
    struct numbers numbers = {0};
    struct numbers again;
    for (unsigned i = 0; i < MAX_NUMBERS; i++) {
        if (i % 3)
            numbers_add(&numbers, i);
    }
    char *text = numbers_text(&numbers);
    assert_true(numbers_parse(&again, text));
    assert_true(numbers_equal(&numbers, &again));
    free(text);
}

TEST(wrong_lists_are_refused)
{
    const char *const lists[] = {NULL, "8192", "0-4294967297", "1,", ",1",      "3-1",
                                 "-1", "1-",   " 1",           "1x", "GPU-abcd"};
    struct numbers numbers;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        assert_false(numbers_parse(&numbers, lists[i]));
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

static char *next_item(const char **list, bool masks)
{
    struct numbers cpus;
    assert_true(parse_cpu_bind_item(list, masks, &cpus));
    return numbers_text(&cpus);
}

TEST(cpu_bind_lists_give_each_task_its_cpus)
{
    const char *list = "0x0F,a0,0x10000000000000001";
    assert_text(next_item(&list, true), "0-3");
    assert_text(next_item(&list, true), "5,7");
    assert_text(next_item(&list, true), "0,64");
    assert_string_equal(list, "");

    list = "010,0x10";
    assert_text(next_item(&list, false), "10");
    assert_text(next_item(&list, false), "16");
}

TEST(wrong_cpu_bind_lists_are_refused)
{
    char wide[MAX_NUMBERS / 4 + 2] = {0};
    memset(wide, 'f', sizeof wide - 1);
    struct numbers cpus;
    assert_false(parse_cpu_bind_item(&(const char *){wide}, true, &cpus));
    assert_false(parse_cpu_bind_item(&(const char *){"0x"}, true, &cpus));
    assert_false(parse_cpu_bind_item(&(const char *){"8192"}, false, &cpus));
    assert_false(parse_cpu_bind_item(&(const char *){"1*2"}, false, &cpus));
}

TEST(the_first_fullest_node_is_found)
{
    assert_int_equal(fullest_node("4(x3),3"), 0);
    assert_int_equal(fullest_node("2(x3),5(x2),1,5"), 3);
    assert_int_equal(fullest_node("1,2(x"), 0);
    assert_int_equal(fullest_node(NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_and_folded),
        cmocka_unit_test(the_longest_list_fits),
        cmocka_unit_test(wrong_lists_are_refused),
        cmocka_unit_test(a_count_is_a_whole_number),
        cmocka_unit_test(cpu_bind_lists_give_each_task_its_cpus),
        cmocka_unit_test(wrong_cpu_bind_lists_are_refused),
        cmocka_unit_test(the_first_fullest_node_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
