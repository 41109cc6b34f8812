/* Writers that stall, die, and are replaced, beside one that stays well. */
#include "harness.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct reader healthy;

static void assert_others_unharmed(void)
{
    assert_int_equal(reader_fetch(&healthy, SHORT, 1), 0);
    assert_int_equal(reader_fetch(&healthy, LONG, 2), 0);
}

static void a_stalled_writer_can_owe_thousands_of_reads(void **state)
{
    enum {
        READS = 5000
    };
    static unsigned char bytes[READS];
    struct writer writer = writer_start();
    struct reader reader = reader_connect(&writer);

    (void)state;
    writer_command(&writer, 's');
    for (int i = 0; i < READS; i++)
        reader_post(&reader, &bytes[i], 1, i);
    assert_others_unharmed();
    writer_command(&writer, 'g');
    for (int i = 0; i < READS; i++)
        assert_ptr_equal(stream_wait(&reader.stream).context, &bytes[i]);
    assert_true(holds_pattern(bytes, READS, writer.contact.seed, 0));
    stream_close(&reader.stream);
    writer_stop(&writer);
}

static void late_data_leaves_a_closed_streams_buffers_alone(void **state)
{
    static const unsigned char zeros[3][LONG];
    static unsigned char buffers[3][LONG];
    struct writer writer = writer_start();
    struct reader closing = reader_connect(&writer);
    struct reader staying = reader_connect(&writer);

    (void)state;
    writer_command(&writer, 's');
    reader_post(&closing, buffers[0], SHORT, 0);
    reader_post(&closing, buffers[1], MEDIUM, 0);
    reader_post(&closing, buffers[2], LONG, 0);
    stream_close(&closing.stream);
    writer_command(&writer, 'g');
    for (int i = 0; i < 4; i++)
        assert_int_equal(reader_fetch(&staying, LONG, i), 0);
    assert_memory_equal(buffers, zeros, sizeof(zeros));
    stream_close(&staying.stream);
    writer_stop(&writer);
}

static void a_dead_writers_reads_fail(void **state)
{
    static unsigned char buffers[2][LONG];
    struct writer writer = writer_start();
    struct reader reader = reader_connect(&writer);

    (void)state;
    writer_command(&writer, 's');
    reader_post(&reader, buffers[0], SHORT, 0);
    reader_post(&reader, buffers[1], LONG, 0);
    writer_kill(&writer);
    for (int i = 0; i < 2; i++) {
        struct completion done = stream_wait(&reader.stream);

        assert_ptr_equal(done.context, buffers[i]);
        assert_int_equal(done.error, FI_EHOSTDOWN);
    }
    assert_int_equal(reader_fetch(&reader, SHORT, 0), FI_EHOSTDOWN);
    assert_others_unharmed();
    stream_close(&reader.stream);
}

/* In the next three, the provider on its own would abort the process. */
static void a_writer_that_dies_before_the_first_read(void **state)
{
    struct writer writer = writer_start();
    struct reader reader = reader_open(&writer.contact);

    (void)state;
    writer_kill(&writer);
    assert_int_equal(reader_fetch(&reader, SHORT, 0), FI_EHOSTUNREACH);
    assert_others_unharmed();
    stream_close(&reader.stream);
}

static void a_writer_that_stalls_before_the_first_read(void **state)
{
    struct writer writer = writer_start();
    struct reader reader = reader_open(&writer.contact);

    (void)state;
    writer_command(&writer, 's');
    assert_int_equal(reader_fetch(&reader, SHORT, 0), FI_EHOSTUNREACH);
    assert_others_unharmed();
    stream_close(&reader.stream);

    writer_command(&writer, 'g');
    reader = reader_connect(&writer);
    stream_close(&reader.stream);
    writer_stop(&writer);
}

static void a_writer_on_a_node_that_does_not_answer(void **state)
{
    struct contact contact = healthy.contact;

    (void)state;
    /* A LID that no node has. */
    contact.name[0] ^= 0x40 << 16;
    for (int attempt = 0; attempt < 2; attempt++) {
        struct reader reader = reader_open(&contact);

        assert_int_equal(reader_fetch(&reader, SHORT, 0), FI_EHOSTUNREACH);
        stream_close(&reader.stream);
    }
    assert_others_unharmed();
}

static size_t count_segments(void)
{
    glob_t found;

    assert_int_equal(glob("/dev/shm/psm2_shm.*", 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void a_successor_at_the_same_address_is_a_new_writer(void **state)
{
    struct writer writer = writer_start();
    struct reader reader = reader_connect(&writer);
    size_t segments = count_segments();

    (void)state;
    for (int i = 0; i < 4; i++) {
        struct reader stale = reader;

        (i % 2 ? writer_kill : writer_stop)(&writer);
        writer = writer_start();
        assert_memory_equal(writer.contact.name, stale.contact.name, NAME_SIZE);
        reader = reader_connect(&writer);
        assert_int_equal(reader_fetch(&reader, LONG, i), 0);
        assert_int_equal(reader_fetch(&stale, SHORT, 0), FI_EHOSTDOWN);
        stream_close(&stale.stream);
    }
    assert_int_equal(count_segments(), segments);
    assert_others_unharmed();
    stream_close(&reader.stream);
    writer_stop(&writer);
}

/* The successor takes over the killed writer's segment, and no stream to it is open yet. */
static void an_idle_stream_does_not_read_from_a_successor(void **state)
{
    struct writer writer = writer_start();
    struct reader stale = reader_connect(&writer);

    (void)state;
    writer_kill(&writer);
    writer = writer_start();
    usleep(150000); /* longer than a writer is taken to be alive */
    assert_int_equal(reader_fetch(&stale, SHORT, 0), FI_EHOSTDOWN);
    stream_close(&stale.stream);

    struct reader reader = reader_connect(&writer);
    stream_close(&reader.stream);
    writer_stop(&writer);
}

static void a_forked_child_gets_an_endpoint_of_its_own(void **state)
{
    uint64_t parents[2];
    uint64_t own[2];
    size_t size = NAME_SIZE;
    int status;

    (void)state;
    assert_int_equal(fi_getname(&healthy.stream.endpoint->fid, parents, &size), 0);
    pid_t child = fork();
    if (child == 0) {
        struct reader reader = reader_open(&healthy.contact);

        stream_check("fi_getname", fi_getname(&reader.stream.endpoint->fid, own, &size));
        _exit(own[0] == parents[0] || reader_fetch(&reader, LONG, 0) != 0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_others_unharmed();
}

int run_faults(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_writer_can_owe_thousands_of_reads),
        cmocka_unit_test(late_data_leaves_a_closed_streams_buffers_alone),
        cmocka_unit_test(a_dead_writers_reads_fail),
        cmocka_unit_test(a_writer_that_dies_before_the_first_read),
        cmocka_unit_test(a_writer_that_stalls_before_the_first_read),
        cmocka_unit_test(a_writer_on_a_node_that_does_not_answer),
        cmocka_unit_test(a_successor_at_the_same_address_is_a_new_writer),
        cmocka_unit_test(an_idle_stream_does_not_read_from_a_successor),
        cmocka_unit_test(a_forked_child_gets_an_endpoint_of_its_own),
    };
    struct writer writer = writer_start();

    setenv("FI_PSM2_CONN_TIMEOUT", "2", 1);
    healthy = reader_open(&writer.contact);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    stream_close(&healthy.stream);
    writer_stop(&writer);
    return failures;
}
