/* For a node with two units. */
#include "harness.h"

#include <string.h>

static struct stream open_on(const char *unit, uint64_t *name)
{
    struct fi_info *info = sst_info();
    size_t size = NAME_SIZE;

    /* The last of that name: psm2 also gives its entry for "any unit" the name of one. */
    for (struct fi_info *next = info; next; next = next->next)
        if (strcmp(next->domain_attr->name, unit) == 0)
            info = next;
    struct stream stream = stream_open(info);
    assert_int_equal(fi_getname(&stream.endpoint->fid, name, &size), 0);
    return stream;
}

static void streams_share_only_within_a_unit(void **state)
{
    struct stream streams[10];
    uint64_t names[10][2];

    (void)state;
    for (int i = 0; i < 10; i++) {
        streams[i] = open_on(i % 2 ? "hfi1_1" : "hfi1_0", names[i]);
        assert_memory_equal(names[i], names[i % 2], NAME_SIZE);
    }
    assert_memory_not_equal(names[0], names[1], NAME_SIZE);
    assert_int_equal(fi_ep_bind(streams[0].endpoint, &streams[1].completions->fid, FI_RECV),
                     -FI_EINVAL);
    for (int i = 0; i < 10; i++)
        stream_close(&streams[i]);
}

int run_units(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(streams_share_only_within_a_unit)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
