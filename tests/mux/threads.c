/* Eight threads open, read and close streams to shared writers, which are killed at random. Every
 * read must end once, on its own stream, with its writer's data or with that writer's death. */
#include "harness.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 8,
    WRITERS = 4,
    KILLS = 10,
    READS = 8,
    STREAMS_BETWEEN_KILLS = 30
};

struct slot {
    pthread_rwlock_t lock; /* read-locked while the writer must stay alive */
    struct writer writer;
};

static struct slot slots[WRITERS];
static atomic_bool finished;
static atomic_long streams, completed, failed, abandoned;

static void require(bool condition, const char *problem)
{
    if (!condition)
        errx(EXIT_FAILURE, "%s", problem);
}

static bool was_killed(struct slot *slot, const struct reader *reader)
{
    pthread_rwlock_rdlock(&slot->lock);
    bool replaced = slot->writer.contact.seed != reader->contact.seed;
    pthread_rwlock_unlock(&slot->lock);
    return replaced;
}

struct read {
    unsigned char *buffer;
    size_t length;
    size_t offset;
};

static void collect_one(struct slot *slot, const struct reader *reader, struct read *reads)
{
    struct completion done = stream_wait(&reader->stream);
    struct read *read = reads;

    while (read < reads + READS && read->buffer != done.context)
        read++;
    require(done.context && read < reads + READS, "a completion was misrouted or repeated");
    if (done.error)
        require(was_killed(slot, reader), "a living writer's read failed");
    else
        require(holds_pattern(read->buffer, read->length, reader->contact.seed, read->offset),
                "a read brought the wrong data");
    (*(done.error ? &failed : &completed))++;
    free(read->buffer);
    read->buffer = NULL;
}

static void use_a_stream(unsigned *seed)
{
    static const size_t limits[] = {SHORT, SHORT, MEDIUM, LONG / 4};
    struct slot *slot = &slots[rand_r(seed) % WRITERS];
    struct read reads[READS];

    /* A contact is worthless once its writer has a successor. So is a request sent after that. */
    pthread_rwlock_rdlock(&slot->lock);
    struct reader reader = reader_open(&slot->writer.contact);
    for (int i = 0; i < READS; i++) {
        size_t length = 1 + rand_r(seed) % limits[rand_r(seed) % 4];

        reads[i] = (struct read){malloc(length), length, rand_r(seed) % LONG};
        reader_post(&reader, reads[i].buffer, length, reads[i].offset);
    }
    pthread_rwlock_unlock(&slot->lock);

    int awaited = rand_r(seed) % 4 ? READS : rand_r(seed) % READS;
    for (int i = 0; i < awaited; i++)
        collect_one(slot, &reader, reads);
    require(awaited < READS || stream_is_quiet(&reader.stream), "a completion came from nowhere");
    stream_close(&reader.stream);
    for (int i = 0; i < READS; i++)
        free(reads[i].buffer);
    abandoned += READS - awaited;
    streams++;
}

static void *work(void *seed)
{
    while (!finished)
        use_a_stream(seed);
    return NULL;
}

static void kill_and_replace(struct slot *slot)
{
    pthread_rwlock_wrlock(&slot->lock);
    writer_kill(&slot->writer);
    slot->writer = writer_start_mortal();
    /* Every thread may be waiting for the dead one. */
    struct reader reader = reader_open(&slot->writer.contact);
    stream_close(&reader.stream);
    pthread_rwlock_unlock(&slot->lock);
}

static void no_completion_is_lost_or_misrouted(void **state)
{
    pthread_t threads[THREADS];
    unsigned seeds[THREADS];
    unsigned seed = 1;

    (void)state;
    sst_info();
    for (int i = 0; i < WRITERS; i++)
        slots[i] =
            (struct slot){PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, writer_start_mortal()};
    for (int i = 0; i < THREADS; i++) {
        seeds[i] = 100 + i;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &seeds[i]), 0);
    }
    int kills = 0;
    for (; kills < KILLS || failed == 0; kills++) {
        for (long goal = streams + rand_r(&seed) % (2 * STREAMS_BETWEEN_KILLS); streams < goal;)
            usleep(1000);
        kill_and_replace(&slots[rand_r(&seed) % WRITERS]);
    }
    finished = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < WRITERS; i++)
        writer_stop(&slots[i].writer);
    print_message("%d kills, %ld streams; reads: %ld right, %ld failed, %ld abandoned\n", kills,
                  streams, completed, failed, abandoned);
    assert_true(completed > 0 && abandoned > 0);
}

int run_threads(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_completion_is_lost_or_misrouted)};

    /* libpsm2 aborts if a local peer dies while it copies from that peer's memory. */
    setenv("PSM2_KASSIST_MODE", "none", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
