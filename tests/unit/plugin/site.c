#include "site.h"
#include "test.h"

TEST(no_arguments_give_the_defaults)
{
    struct site site;
    site_parse(&site, 0, NULL);
    assert_string_equal(site.state, "/run/bind-policy");
    assert_string_equal(site_policy(&site, NULL, true), "auto");
    assert_false(site.log_only || site.mpibind || site.reserve);
}

TEST(every_argument_is_read)
{
    char *arguments[] = {"default=off",     "reserve=1:numa",       "log-only",      "state=/a",
                         "mux=/b.so",       "adapters=mlx5*",       "launchers=a,b", "mpibind",
                         "whole-node=auto", "default.gpu=gpu=split"};
    struct site site;
    char *mistake;
    site_parse(&site, sizeof arguments / sizeof *arguments, arguments);
    assert_true(site_check(&site, &mistake));
    assert_string_equal(site.reserve, "1:numa");
    assert_string_equal(site.state, "/a");
    assert_string_equal(site.mux, "/b.so");
    assert_string_equal(site.adapters, "mlx5*");
    assert_string_equal(site.launchers, "a,b");
    assert_true(site.log_only && site.mpibind);
}

TEST(the_most_particular_default_wins)
{
    char *arguments[] = {"default.gpu=gpu=split", "whole-node=compact", "default=off"};
    struct site site;
    site_parse(&site, 3, arguments);
    assert_string_equal(site_policy(&site, "gpu", true), "gpu=split");
    assert_string_equal(site_policy(&site, "gp", true), "compact");
    assert_string_equal(site_policy(&site, "gpus", false), "off");
}

TEST(a_mistake_is_quoted)
{
    char *arguments[] = {"defualt=off", "default=of",  "default=",      "default.=off",
                         "default.a",   "default.a=x", "whole-node=no", "reserve=many",
                         "state=run",   "state=/a:b",  "log-only=no",   "adapters="};
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) {
        struct site site;
        char *mistake;
        site_parse(&site, 1, &arguments[i]);
        assert_false(site_check(&site, &mistake));
        assert_non_null(strstr(mistake, arguments[i]));
        assert_string_equal(site.state, "/run/bind-policy");
        free(mistake);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_arguments_give_the_defaults),
        cmocka_unit_test(every_argument_is_read),
        cmocka_unit_test(the_most_particular_default_wins),
        cmocka_unit_test(a_mistake_is_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
