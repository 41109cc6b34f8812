/* For a node with two units. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

static struct stream open_on(const char *unit, uint64_t *name)
{
    struct fi_info *info = sst_info();
    size_t size = NAME_SIZE;

    /* The last of that name: psm2 also gives its entry for "any unit" the name of one. Its entries
     * with completion data lay tags out differently, and cannot read from our writers. */
    for (struct fi_info *next = info; next; next = next->next)
        if (strcmp(next->domain_attr->name, unit) == 0 && next->domain_attr->cq_data_size == 0)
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

static struct reader reader_on(const char *unit, const struct writer *writer)
{
    uint64_t name[2];
    struct reader reader = {open_on(unit, name), writer->contact, FI_ADDR_NOTAVAIL};

    assert_int_equal(
        fi_av_insert(reader.stream.addresses, writer->contact.name, 1, &reader.address, 0, NULL),
        1);
    return reader;
}

static void read_and_close(const struct reader *reader)
{
    assert_int_equal(reader_fetch(reader, LONG, 0), 0);
    stream_close(&reader->stream);
}

/* The second unit misses a writer, so the two have seen different numbers of them. */
static void a_unit_unmaps_only_its_own_dead_writers(void **state)
{
    (void)state;
    /* Gives every writer the same address. Our own endpoints are open already. */
    setenv("HFI_UNIT", "0", 1);
    for (int i = 0; i < 3; i++) {
        struct writer writer = writer_start();
        struct reader second = reader_on(i == 1 ? "hfi1_0" : "hfi1_1", &writer);

        assert_int_equal(reader_fetch(&second, SHORT, 0), 0);
        struct reader first = reader_on("hfi1_0", &writer);
        read_and_close(&second);
        read_and_close(&first);
        writer_stop(&writer);
    }
}

int run_units(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_share_only_within_a_unit),
        cmocka_unit_test(a_unit_unmaps_only_its_own_dead_writers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
