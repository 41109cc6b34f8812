#include "support.h"

#include "base/span.h"

#include <stdlib.h>
#include <string.h>

static struct libbind_policy *parse(const char *site, const char *job)
{
    struct libbind_policy *under = libbind_policy_parse(NULL, site, NULL);
    struct libbind_policy *policy = libbind_policy_parse(under, job, NULL);

    libbind_policy_free(under);
    assert_non_null(policy);
    return policy;
}

static void assert_reads(const char *site, const char *job, const char *expected)
{
    struct libbind_policy *policy = parse(site, job);
    char *text = libbind_policy_text(policy, NULL);

    assert_string_equal(text, expected);
    free(text);
    libbind_policy_free(policy);
}

static void assert_wrong(const char *text, const char *quotes, const char *advises)
{
    struct libbind_error *error = NULL;

    assert_null(libbind_policy_parse(NULL, text, &error));
    assert_int_equal(libbind_error_code(error), LIBBIND_ERROR_INVALID);
    assert_says(libbind_error_message(error), quotes);
    assert_says(libbind_error_message(error), advises);
    libbind_error_free(error);
}

static void every_word_reads_back(void **state)
{
    const char *all =
        "compact,threads=3,smt=2,bind=l3,order=cyclic,cpus=0-3,8,numa=1,reserve=2:socket,"
        "cores=efficiency,mem=hbm,gpu=2,nic=pin,fabric=opx,endpoints=2,share=3,"
        "streams=80,omp=pin,avoid=xpmem,avoid=ucx-osc,verbose,help";

    (void)state;
    assert_reads(NULL, all, all);
    assert_reads(NULL, NULL, "auto");
    assert_reads(NULL, "reserve=1:node,smt=all", "auto,smt=all,reserve=1");
    assert_reads(NULL, "reserve=1:numa", "auto,reserve=1:numa");
    assert_reads(NULL, "reserve=1:l3", "auto,reserve=1:l3");
}

static void it_is_read_as_people_type_it(void **state)
{
    (void)state;
    assert_reads(NULL, " Compact, Threads = 2 ,, CPUS=4 - 7, 0,,1,\r\n",
                 "compact,threads=2,cpus=0-1,4-7");
    assert_reads(NULL, "reserve = 01 : L3", "auto,reserve=1:l3");
    assert_reads(NULL, "gpu=2,gpu=split,off,auto", "auto,gpu=split");
}

static void a_jobs_words_override_the_sites(void **state)
{
    (void)state;
    assert_reads("compact,reserve=1:l3,gpu=2,avoid=xpmem", "gpu=all,avoid=ucx-osc,reserve=0",
                 "compact,reserve=0,gpu=all,avoid=xpmem,avoid=ucx-osc");
    assert_reads("smt=1", "smt=all", "auto,smt=all");
    assert_reads("off", "threads=2", "auto,threads=2");
    assert_reads("off", "verbose", "off,verbose");
    assert_reads(NULL, "off,threads=2", "off,threads=2");
}

static void flags_say_who_asked_for_what(void **state)
{
    static const struct {
        const char *site;
        const char *job;
        unsigned flags;
    } cases[] = {
        {"compact", NULL, 0},
        {"off", "verbose,help", LIBBIND_POLICY_OFF | LIBBIND_POLICY_VERBOSE | LIBBIND_POLICY_HELP},
        {NULL, "auto", LIBBIND_POLICY_ASKS},
        {"fabric=psm2", NULL, LIBBIND_POLICY_DECLARES},
        {NULL, "streams=4", LIBBIND_POLICY_ASKS | LIBBIND_POLICY_DECLARES},
        {"share=2", "fabric=tcp", LIBBIND_POLICY_ASKS},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct libbind_policy *policy = parse(cases[i].site, cases[i].job);

        assert_int_equal(libbind_policy_flags(policy), cases[i].flags);
        libbind_policy_free(policy);
    }
}

static void a_wrong_word_is_quoted_with_the_nearest(void **state)
{
    (void)state;
    assert_wrong("auto,Thread=2", "'Thread=2'", "'threads=N'");
    assert_wrong("verbsoe", "'verbsoe'", "'verbose'");
    assert_wrong("split", "'split'", "'gpu=split'");
    assert_wrong("memory=bind", "'memory=bind'", "'mem=local|");
    assert_wrong("avoid=xpmem,ucx-osc", "'ucx-osc'", "'avoid=ucx-osc'");
    assert_wrong("none", "'none'", "nearest is 'off'");
    assert_wrong("on", "'on'", "nearest is 'auto'");
    assert_wrong("gpu=none", "'gpu=none'", "nearest is 'off'");
    assert_wrong("mem=interleve", "'mem=interleve'", "nearest is 'interleave'");
    assert_wrong("compact threads=2", "'compact threads=2'", "commas");
    assert_wrong("threads=2 compact", "'threads=2 compact'", "commas");
    assert_wrong("threads", "'threads'", "needs a value");
    assert_wrong("cpus=", "'cpus='", "needs a value");
    assert_wrong("verbose=1", "'verbose=1'", "takes no value");
    assert_wrong("reserve=1:cache", "'reserve=1:cache'", "l3");
    assert_wrong("cpus=3-1", "'3-1'", "1-3");
    assert_wrong("cpus=0x3", "'0x3'", "0-3,8");
    assert_wrong("a\033[2Jb\xff\xc3\xa9", "'a?[2Jb?\xc3\xa9'", "not a policy word");
}

static void other_tools_words_get_the_right_advice(void **state)
{
    (void)state;
    assert_wrong("gpus=2", "'gpus=2'", "nearest is 'gpu=");
    assert_wrong("cpu=2", "'cpu=2'", "nearest is 'cpus=");
    assert_wrong("bind=none", "'bind=none'", "write 'off' by itself");
    assert_wrong("quiet", "'quiet'", "unless you give 'verbose'");
    assert_wrong("block", "'block'", "along the CPUs by default");
    assert_wrong("cores=4", "'cores=4'", "write threads=N");
    assert_wrong("reserve=-1:l3", "'reserve=-1:l3'", "N from 0 to 8192");
    assert_wrong("threads=16x2", "'threads=16x2'", "threads=16,16,1*4");
}

static void a_list_has_a_number_for_each_task(void **state)
{
    (void)state;
    assert_reads(NULL, "threads = 16, 16 ,1 * 4,,spare=1", "auto,threads=16*2,1*4,spare=1");
    assert_reads(NULL, "gpu=1,1,0,tiles", "auto,gpu=1*2,0,tiles");
    assert_reads(NULL, "threads=4,4,gpu=2*3", "auto,threads=4,gpu=2");
    assert_reads("threads=8,1,gpu=0,1,spare=1", "threads=2,gpu=all,spare=0",
                 "auto,threads=2,spare=0,gpu=all");
    assert_wrong("threads=4,0", "'threads=4,0'", "from 1 to 8192");
    assert_wrong("threads=4*", "'threads=4*'", "threads=16,16,1*4");
    assert_wrong("threads=4*0", "'threads=4*0'", "threads=16,16,1*4");
    assert_wrong("threads=2*65536,1", "'threads=2*65536,1'", "at most 65536 tasks");
    assert_wrong("gpu=1,2", "'gpu=1,2'", "the same for all");
}

static void numbers_and_length_have_limits(void **state)
{
    char text[MAX_POLICY_BYTES + 2] = {0};

    (void)state;
    assert_wrong("threads=0", "'threads=0'", "from 1 to 8192");
    assert_wrong("threads=-1", "'threads=-1'", "from 1 to 8192");
    assert_wrong("threads=4294967297", "'threads=4294967297'", "from 1 to 8192");
    assert_wrong("streams=4097", "'streams=4097'", "4096");
    assert_wrong("share=9", "'share=9'", "from 1 to 8");
    assert_wrong("cpus=0-99999999999999999999", "0-99999999999999999999", "8191");
    assert_reads(NULL, "cpus=8191,streams=4096", "auto,cpus=8191,streams=4096");
    memset(text, ',', MAX_POLICY_BYTES);
    assert_reads(NULL, text, "auto");
    text[MAX_POLICY_BYTES] = ',';
    assert_wrong(text, ",,,", "4096 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_word_reads_back),
        cmocka_unit_test(it_is_read_as_people_type_it),
        cmocka_unit_test(a_jobs_words_override_the_sites),
        cmocka_unit_test(flags_say_who_asked_for_what),
        cmocka_unit_test(a_wrong_word_is_quoted_with_the_nearest),
        cmocka_unit_test(other_tools_words_get_the_right_advice),
        cmocka_unit_test(a_list_has_a_number_for_each_task),
        cmocka_unit_test(numbers_and_length_have_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
