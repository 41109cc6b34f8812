#include "mpibind.h"
#include "test.h"

#include <libbind.h>

/* Returns the translation as the library spells it. */
static char *translated(const char *option)
{
    char *words;
    assert_true(mpibind_option_policy(option, &words));
    struct libbind_policy *policy = libbind_policy_parse(NULL, words, NULL);
    assert_non_null(policy);
    char *text = libbind_policy_text(policy, NULL);
    libbind_policy_free(policy);
    free(words);
    return text;
}

TEST(options_become_policies)
{
    assert_text(translated("on"), "auto,gpu=split");
    assert_text(translated("on,off"), "off");
    assert_text(translated("gpu:0,on"), "auto,gpu=off");
    assert_text(translated("smt:2,v"), "auto,smt=2,verbose");
    assert_text(translated("greedy:0,omp_places,master:1"), "auto");
    assert_text(translated(""), "auto,gpu=split");
    assert_text(translated("v:3"), "auto,verbose");
    assert_text(translated("h"), "auto,help");
}

TEST(unknown_options_are_refused)
{
    const char *const options[] = {"smt:0", "smt:", "smt:2x", "gpu:2", "on,threads=2"};
    char *words;
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        assert_false(mpibind_option_policy(options[i], &words));

    char endless[5000] = {0};
    memset(endless, ',', sizeof endless - 1);
    assert_false(mpibind_option_policy(endless, &words));
}

static char *restriction(const char *list, const char *type)
{
    char *words;
    return mpibind_restrict_policy(list, type, &words) ? words : strdup("refused");
}

TEST(a_restriction_is_a_list_and_nothing_else)
{
    assert_text(restriction("4,5,6", NULL), "cpus=4-6");
    assert_text(restriction("0", "cpu"), "cpus=0");
    assert_text(restriction("2,3", "mem"), "numa=2-3");
    assert_text(restriction("0", "core"), "refused");
    assert_text(restriction("0,mem=bind", NULL), "refused");
    assert_text(restriction("/etc/cpus", NULL), "refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_become_policies),
        cmocka_unit_test(unknown_options_are_refused),
        cmocka_unit_test(a_restriction_is_a_list_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
