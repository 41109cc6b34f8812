/* Writers on node n2 of a wire that stall, die and are replaced, beside one on n3 that stays well.
 */
#include "../rigs/fakehfi/wire.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer than the multiplexer keeps the connection of a closed stream. */
enum {
    PAST_LINGERING_US = 600000
};

/* Long reads that want more TID flows than a context has. */
enum {
    HALFWAY_READS = 20
};

static unsigned char sink[LONG];
static struct wire_directory *wire;
static struct writer healthy_writer;
static struct reader healthy;

static void assert_others_unharmed(void)
{
    assert_int_equal(reader_fetch(&healthy, SHORT, 1), 0);
    assert_int_equal(reader_fetch(&healthy, LONG, 2), 0);
}

static void read_and_close(const struct writer *writer)
{
    struct reader reader = reader_connect(writer);

    assert_int_equal(reader_fetch(&reader, LONG, 3), 0);
    stream_close(&reader.stream);
}

static void post_many(const struct reader *reader, int count, size_t length)
{
    while (count-- > 0)
        reader_post(reader, sink, length, 0);
}

static void await_many(const struct reader *reader, int count)
{
    while (count-- > 0)
        assert_int_equal(stream_wait(&reader->stream).error, 0);
}

static struct writer replace(const struct writer *writer, enum writer_kind kind)
{
    writer_kill(writer);
    struct writer successor = writer_start_on("n2", kind);
    assert_int_equal(successor.contact.name[0], writer->contact.name[0]);
    return successor;
}

static void closing_with_a_long_read_pending_leaves_the_writer_alive(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);

    (void)state;
    writer_freeze(&writer);
    post_many(&reader, 1, LONG);
    stream_close(&reader.stream);
    usleep(PAST_LINGERING_US);
    writer_thaw(&writer);
    read_and_close(&writer);
    writer_stop(&writer);
}

/* Together they owe more than libpsm2 has requests. */
static void stalled_writers_hold_up_no_other_stream(void **state)
{
    enum {
        WRITERS = 4,
        READS = 100
    };
    struct writer writers[WRITERS];
    struct reader readers[WRITERS];

    (void)state;
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = writer_start_on("n2", DIRECT);
        readers[i] = reader_connect(&writers[i]);
        writer_freeze(&writers[i]);
        post_many(&readers[i], READS, SHORT);
    }
    assert_others_unharmed();
    for (int i = 0; i < WRITERS; i++) {
        writer_thaw(&writers[i]);
        await_many(&readers[i], READS);
        stream_close(&readers[i].stream);
        writer_stop(&writers[i]);
    }
}

static void stall_halfway(const struct writer *writer, const struct reader *reader, int reads)
{
    writer_command(writer, 's');
    post_many(reader, reads, LONG);
    /* Packets keep their order, so after this the requests have arrived. */
    assert_int_equal(reader_fetch(&healthy, SHORT, 0), 0);
    writer_command(writer, 'p');
    assert_int_equal(reader_fetch(&healthy, SHORT, 0), 0);
}

static void a_writer_that_stalls_halfway_through_long_reads_holds_up_no_other_stream(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);

    (void)state;
    stall_halfway(&writer, &reader, HALFWAY_READS);
    assert_others_unharmed();
    writer_command(&writer, 'g');
    await_many(&reader, HALFWAY_READS);
    assert_true(holds_pattern(sink, LONG, writer.contact.seed, 0));

    uint64_t before = wire->tid;
    assert_others_unharmed();
    assert_true(wire->tid > before);
    stream_close(&reader.stream);
    writer_stop(&writer);
}

/* Each stream wants 30 of the 32. */
static void flows_stay_in_use_while_stalled_writers_leave_some(void **state)
{
    enum {
        READS = 10
    };
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);
    uint64_t before = wire->tid;

    (void)state;
    stall_halfway(&writer, &reader, READS);
    post_many(&healthy, READS, LONG);
    await_many(&healthy, READS);
    assert_true(wire->tid - before >= READS * LONG / MAX_PAYLOAD_BYTES);
    writer_command(&writer, 'g');
    await_many(&reader, READS);
    stream_close(&reader.stream);
    writer_stop(&writer);
}

/* Its successor's arrival ends its reads, but libpsm2 never gets their TID flows back. */
static void a_writer_that_dies_halfway_holds_up_no_other_stream(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);
    int failed = 0;

    (void)state;
    stall_halfway(&writer, &reader, HALFWAY_READS);
    writer = replace(&writer, MULTIPLEXED);
    read_and_close(&writer);
    /* The first few may have been answered whole. */
    for (int read = 0; read < HALFWAY_READS; read++)
        failed += stream_wait(&reader.stream).error == FI_EHOSTDOWN;
    assert_true(failed > 0);
    stream_close(&reader.stream);
    assert_others_unharmed();
    writer_stop(&writer);
}

/* A direct writer's connection is closed soon after its stream. */
static void a_lost_request_is_sent_again_while_another_stream_closes(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader closing = reader_connect(&writer);

    (void)state;
    usleep(PAST_LINGERING_US);
    /* The request and the first two reminders, which take longer than the lingering. */
    wire->packets_to_lose = 3;
    post_many(&healthy, 1, SHORT);
    stream_close(&closing.stream);
    assert_int_equal(stream_wait(&healthy.stream).error, 0);
    read_and_close(&writer);
    writer_stop(&writer);
}

static void a_writer_that_missed_the_disconnection_can_be_read_again(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);

    (void)state;
    usleep(PAST_LINGERING_US);
    wire->packets_to_lose = 1;
    stream_close(&reader.stream);
    usleep(PAST_LINGERING_US);
    read_and_close(&writer);
    writer_stop(&writer);
}

static void a_direct_writers_successor_is_read_once_the_old_stream_has_closed(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);

    (void)state;
    for (int i = 0; i < 2; i++) {
        struct reader old = reader_connect(&writer);

        writer = replace(&writer, DIRECT);
        stream_close(&old.stream);
        usleep(i * PAST_LINGERING_US);
    }
    read_and_close(&writer);
    writer_stop(&writer);
}

/* Together the dead ones owe more than libpsm2 has requests. */
static void a_multiplexed_writers_successor_ends_its_reads(void **state)
{
    enum {
        WRITERS = 4,
        READS = 100
    };
    struct writer writer = writer_start_on("n2", MULTIPLEXED);

    (void)state;
    for (int i = 0; i < WRITERS; i++) {
        struct reader old = reader_connect(&writer);

        writer = replace(&writer, MULTIPLEXED);
        post_many(&old, READS, i % 2 ? SHORT : LONG);
        read_and_close(&writer);
        for (int read = 0; read < READS; read++)
            assert_int_equal(stream_wait(&old.stream).error, FI_EHOSTDOWN);
        stream_close(&old.stream);

        struct reader late = reader_open(&old.contact);
        assert_int_equal(reader_fetch(&late, SHORT, 0), FI_EHOSTDOWN);
        stream_close(&late.stream);
    }
    assert_others_unharmed();
    writer_stop(&writer);
}

/* A stream that first calls after its writer was replaced reaches the successor, whose memory is at
 * the same addresses where those are not randomised. It is answered if the two writers chose the
 * same key for themselves. */
static struct reader open_then_replace(struct writer *writer, bool same_key)
{
    struct reader old = reader_open(&writer->contact);

    *writer = replace(writer, MULTIPLEXED);
    old.contact.address = writer->contact.address;
    if (same_key) {
        old.contact = writer->contact;
        assert_int_equal(reader_fetch(&old, SHORT, 0), 0);
    }
    return old;
}

static void a_successor_sends_nothing_to_its_predecessors_stream(void **state)
{
    static unsigned char zeros[LONG];
    struct writer writer = writer_start_on("n2", MULTIPLEXED);
    struct reader old = open_then_replace(&writer, false);

    (void)state;
    memset(sink, 0, LONG);
    post_many(&old, 1, LONG);
    post_many(&old, 1, SHORT);
    assert_int_equal(stream_wait(&old.stream).error, FI_EINVAL);
    read_and_close(&writer);
    assert_int_equal(stream_wait(&old.stream).error, FI_EHOSTDOWN);
    stream_close(&old.stream);
    assert_memory_equal(sink, zeros, LONG);
    /* The next stream must be the first to call. */
    writer = replace(&writer, MULTIPLEXED);
    writer_stop(&writer);
}

static void answers_to_reads_that_have_failed_are_ignored(void **state)
{
    /* Closing frees the old peer, so that ASan sees a read that is finished again. */
    static const struct {
        size_t length;
        bool refused;
        bool closes_first;
    } rounds[] = {
        {SHORT, false, false}, {LONG, false, false}, {SHORT, true, false},
        {LONG, true, false},   {SHORT, false, true}, {SHORT, true, true},
    };
    struct writer stalled = writer_start_on("n2", DIRECT);
    struct reader waiting = reader_connect(&stalled);
    struct writer writer = writer_start_on("n2", MULTIPLEXED);

    (void)state;
    for (size_t i = 0; i < sizeof rounds / sizeof *rounds; i++) {
        struct reader old = open_then_replace(&writer, true);

        old.contact.key += rounds[i].refused;
        writer_freeze(&writer);
        post_many(&old, 1, rounds[i].length);
        /* The old connection stays until this read is done. */
        writer_freeze(&stalled);
        post_many(&waiting, 1, SHORT);

        struct reader new = reader_open(&writer.contact);
        assert_int_equal(stream_wait(&old.stream).error, FI_EHOSTDOWN);
        if (rounds[i].closes_first)
            stream_close(&old.stream);
        writer_thaw(&writer);
        usleep(PAST_LINGERING_US);
        if (!rounds[i].closes_first) {
            assert_true(stream_is_quiet(&old.stream));
            stream_close(&old.stream);
        }
        writer_thaw(&stalled);
        await_many(&waiting, 1);
        assert_int_equal(reader_fetch(&new, SHORT, 0), 0);
        stream_close(&new.stream);
        /* The next stream must be the first to call. */
        writer = replace(&writer, MULTIPLEXED);
    }
    stream_close(&waiting.stream);
    writer_stop(&writer);
    writer_stop(&stalled);
}

/* The rest of a killed writer's data may be waiting in a queue. Here its successor sends it. */
static void a_read_does_not_end_while_its_data_can_arrive(void **state)
{
    static unsigned char when_ended[LONG];
    struct writer stalled = writer_start_on("n2", DIRECT);
    struct reader waiting = reader_connect(&stalled);
    struct writer writer = writer_start_on("n2", MULTIPLEXED);
    struct reader old = open_then_replace(&writer, true);

    (void)state;
    memset(sink, 0, LONG);
    stall_halfway(&writer, &old, 1);
    /* The old connection stays until this read is done. */
    writer_freeze(&stalled);
    post_many(&waiting, 1, SHORT);

    struct reader new = reader_open(&writer.contact);
    bool ended = !stream_is_quiet(&old.stream);
    memcpy(when_ended, sink, LONG);
    writer_command(&writer, 'g');
    if (!ended) {
        stream_wait(&old.stream);
        memcpy(when_ended, sink, LONG);
    }
    usleep(PAST_LINGERING_US);
    assert_true(memcmp(when_ended, sink, LONG) == 0);

    stream_close(&old.stream);
    writer_thaw(&stalled);
    await_many(&waiting, 1);
    stream_close(&waiting.stream);
    stream_close(&new.stream);
    /* The next stream must be the first to call. */
    writer = replace(&writer, MULTIPLEXED);
    writer_stop(&writer);
    writer_stop(&stalled);
}

/* It might only be stalled, and a disconnection would then crash it. */
static void a_direct_writer_that_owes_reads_fails_new_streams_until_it_answers(void **state)
{
    struct writer writer = writer_start_on("n2", DIRECT);
    struct reader reader = reader_connect(&writer);

    (void)state;
    writer_freeze(&writer);
    post_many(&reader, 1, LONG);
    stream_close(&reader.stream);
    reader = reader_open(&writer.contact);
    assert_int_equal(reader_fetch(&reader, SHORT, 0), FI_EHOSTUNREACH);
    assert_others_unharmed();
    stream_close(&reader.stream);

    writer_thaw(&writer);
    read_and_close(&writer);
    writer_stop(&writer);
}

/* Each child is a reader on the same context. */
static void a_writer_accepts_one_reader_after_another(void **state)
{
    struct writer writer = writer_start_on("n2", MULTIPLEXED);
    int status;

    (void)state;
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();

        if (child == 0) {
            struct reader reader = reader_open(&writer.contact);
            int error = reader_fetch(&reader, SHORT, 0);

            stream_close(&reader.stream);
            exit(error);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    writer_stop(&writer);
}

static int open_healthy(void **state)
{
    (void)state;
    wire = wire_map_directory(required_variable("HFI_SYSFS_PATH"));
    assert_ptr_not_equal(wire, MAP_FAILED);
    setenv("FI_PSM2_CONN_TIMEOUT", "3", 1);
    healthy_writer = writer_start_on("n3", DIRECT);
    healthy = reader_connect(&healthy_writer);
    return 0;
}

static int close_healthy(void **state)
{
    (void)state;
    stream_close(&healthy.stream);
    writer_stop(&healthy_writer);
    return 0;
}

int run_remote(void)
{
    const struct CMUnitTest before_opening[] = {
        cmocka_unit_test(a_writer_accepts_one_reader_after_another),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closing_with_a_long_read_pending_leaves_the_writer_alive),
        cmocka_unit_test(stalled_writers_hold_up_no_other_stream),
        cmocka_unit_test(a_writer_that_stalls_halfway_through_long_reads_holds_up_no_other_stream),
        cmocka_unit_test(flows_stay_in_use_while_stalled_writers_leave_some),
        cmocka_unit_test(a_writer_that_dies_halfway_holds_up_no_other_stream),
        cmocka_unit_test(a_lost_request_is_sent_again_while_another_stream_closes),
        cmocka_unit_test(a_writer_that_missed_the_disconnection_can_be_read_again),
        cmocka_unit_test(a_direct_writers_successor_is_read_once_the_old_stream_has_closed),
        cmocka_unit_test(a_multiplexed_writers_successor_ends_its_reads),
        cmocka_unit_test(a_successor_sends_nothing_to_its_predecessors_stream),
        cmocka_unit_test(answers_to_reads_that_have_failed_are_ignored),
        cmocka_unit_test(a_read_does_not_end_while_its_data_can_arrive),
        cmocka_unit_test(a_direct_writer_that_owes_reads_fails_new_streams_until_it_answers),
    };
    int failures = cmocka_run_group_tests(before_opening, NULL, NULL);

    return failures + cmocka_run_group_tests(tests, open_healthy, close_healthy);
}

static void reads_fail_while_stalled_writers_hold_every_request(void **state)
{
    enum {
        POOL = 3
    };
    struct writer writers[POOL];
    struct reader readers[POOL];

    (void)state;
    for (int i = 0; i < POOL; i++) {
        writers[i] = writer_start_on("n2", DIRECT);
        readers[i] = reader_connect(&writers[i]);
        writer_freeze(&writers[i]);
        post_many(&readers[i], 10, SHORT);
    }
    assert_int_equal(reader_fetch(&healthy, SHORT, 0), ENOBUFS);
    for (int i = 0; i < POOL; i++) {
        writer_thaw(&writers[i]);
        await_many(&readers[i], 10);
        stream_close(&readers[i].stream);
        writer_stop(&writers[i]);
    }
    assert_others_unharmed();
}

int run_starved(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_fail_while_stalled_writers_hold_every_request),
    };

    /* That is 7 requests, of which the multiplexer uses 3. */
    setenv("PSM2_NUM_SEND_BUFFERS", "24", 1);
    return cmocka_run_group_tests(tests, open_healthy, close_healthy);
}

static void a_stream_reopens_over_two_rails(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        stream_close(&healthy.stream);
        usleep(i % 2 * PAST_LINGERING_US);
        healthy = reader_connect(&healthy_writer);
        assert_others_unharmed();
    }
}

/* For nodes with two units. */
int run_rails(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stream_reopens_over_two_rails)};

    setenv("PSM2_MULTIRAIL", "1", 1);
    return cmocka_run_group_tests(tests, open_healthy, close_healthy);
}
