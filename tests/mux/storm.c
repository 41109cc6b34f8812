/* 800 streams to writers on three other nodes, all with reads pending, while the writers of n2 are
 * killed and those of n3 stall. Healthy streams meanwhile close and open again. */
#include "harness.h"

#include <stdlib.h>

enum {
    STREAMS = 800,
    DEPTH = 9, /* reads that a stream posts at once */
    KILLED = 40,
    STALLED = 20,
    HEALTHY = 4,
    WRITERS = KILLED + STALLED + HEALTHY,
    ROUNDS = 6,
};

struct busy_stream {
    struct reader reader;
    unsigned char *buffers[DEPTH];
};

static struct writer writers[WRITERS];
static struct busy_stream streams[STREAMS];

static size_t length_of(int stream, int read)
{
    if (read > 0)
        return SHORT;
    return stream % 7 ? MEDIUM : LONG;
}

static void post_reads(int index)
{
    struct busy_stream *stream = &streams[index];

    for (int read = 0; read < DEPTH; read++) {
        stream->buffers[read] = calloc(1, length_of(index, read));
        reader_post(&stream->reader, stream->buffers[read], length_of(index, read), read);
    }
}

static void check_reads(int index)
{
    struct busy_stream *stream = &streams[index];

    for (int read = 0; read < DEPTH; read++)
        assert_int_equal(stream_wait(&stream->reader.stream).error, 0);
    for (int read = 0; read < DEPTH; read++) {
        assert_true(holds_pattern(stream->buffers[read], length_of(index, read),
                                  stream->reader.contact.seed, read));
        free(stream->buffers[read]);
    }
}

static void open_stream(int index)
{
    streams[index].reader = reader_open(&writers[index % WRITERS].contact);
}

static void reopen_stream(int index)
{
    stream_close(&streams[index].reader.stream);
    open_stream(index);
}

static void for_streams_of(int first_writer, int count, void (*act)(int index))
{
    for (int index = 0; index < STREAMS; index++)
        if (index % WRITERS >= first_writer && index % WRITERS < first_writer + count)
            act(index);
}

static void run_healthy_streams(int rounds)
{
    while (rounds-- > 0) {
        for_streams_of(KILLED + STALLED, HEALTHY, post_reads);
        for_streams_of(KILLED + STALLED, HEALTHY, check_reads);
        for_streams_of(KILLED + STALLED, HEALTHY, reopen_stream);
    }
}

/* It is left frozen, so that it does not poll while the others start. */
static void start_and_connect(int writer)
{
    const char *node = writer < KILLED ? "n2" : writer < KILLED + STALLED ? "n3" : "n4";

    writers[writer] = writer_start_on(node, writer % 2 ? DIRECT : MULTIPLEXED);
    for_streams_of(writer, 1, open_stream);
    assert_int_equal(reader_fetch(&streams[writer].reader, SHORT, 0), 0);
    writer_freeze(&writers[writer]);
}

static void healthy_streams_finish_and_no_writer_dies_of_us(void **state)
{
    (void)state;
    for (int i = 0; i < WRITERS; i++)
        start_and_connect(i);
    /* Half of each writer's reads are under way when it stops, and half come later. */
    for (int index = 0; index < STREAMS / 2; index++)
        post_reads(index);
    for (int i = 0; i < WRITERS; i++)
        writer_thaw(&writers[i]);
    for (int i = KILLED; i < KILLED + STALLED; i++)
        writer_freeze(&writers[i]);
    for (int i = 0; i < KILLED; i++)
        writer_kill(&writers[i]);
    for (int index = STREAMS / 2; index < STREAMS; index++)
        post_reads(index);
    for_streams_of(KILLED + STALLED, HEALTHY, check_reads);

    run_healthy_streams(2);
    long before = heap_in_use();
    run_healthy_streams(ROUNDS);
    long growth = heap_in_use() - before;
    print_message("%d rounds grew the heap by %ld bytes\n", ROUNDS, growth);
    assert_true(growth < 64 * 1024);

    for (int i = KILLED; i < KILLED + STALLED; i++)
        writer_thaw(&writers[i]);
    for_streams_of(KILLED, STALLED, check_reads);
    for (int i = KILLED; i < WRITERS; i++)
        writer_stop(&writers[i]);
}

int run_storm(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_streams_finish_and_no_writer_dies_of_us),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
