/* Waiting for completions. */
#include "harness.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct waiter {
    struct fid_cq *queue;
    pthread_t thread;
    ssize_t result;
    atomic_bool returned;
};

static struct writer writer;

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *wait_for_ever(void *argument)
{
    struct waiter *waiter = argument;
    struct fi_cq_data_entry entry;

    waiter->result = fi_cq_sread(waiter->queue, &entry, 1, NULL, -1);
    waiter->returned = true;
    return NULL;
}

static void a_stalled_read_times_out_without_spinning(void **state)
{
    struct reader reader = reader_open(&writer.contact);
    struct fi_cq_data_entry entry;
    unsigned char buffer[SHORT];

    (void)state;
    assert_int_equal(reader_fetch(&reader, SHORT, 0), 0);
    writer_command(&writer, 's');
    reader_post(&reader, buffer, SHORT, 0);
    assert_int_equal(fi_cq_sread(reader.stream.completions, &entry, 1, NULL, 0), -FI_EAGAIN);

    double wall = seconds(CLOCK_MONOTONIC);
    double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    assert_int_equal(fi_cq_sread(reader.stream.completions, &entry, 1, NULL, 500), -FI_EAGAIN);
    wall = seconds(CLOCK_MONOTONIC) - wall;
    cpu = seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    print_message("waiting used %.1f%% of a core\n", 100 * cpu / wall);
    assert_true(wall >= 0.5);
    assert_true(cpu < wall / 4);

    writer_command(&writer, 'g');
    assert_ptr_equal(stream_wait(&reader.stream).context, buffer);
    stream_close(&reader.stream);
}

static void fi_cq_signal_wakes_only_its_queue(void **state)
{
    struct reader readers[2];
    struct waiter waiters[2];
    unsigned char buffer[SHORT];

    (void)state;
    for (int i = 0; i < 2; i++) {
        readers[i] = reader_open(&writer.contact);
        waiters[i] = (struct waiter){.queue = readers[i].stream.completions};
        assert_int_equal(pthread_create(&waiters[i].thread, NULL, wait_for_ever, &waiters[i]), 0);
    }
    usleep(20000); /* either order is right, but the waiters should mostly be first */
    assert_int_equal(fi_cq_signal(waiters[0].queue), 0);
    pthread_join(waiters[0].thread, NULL);
    assert_int_equal(waiters[0].result, -FI_EAGAIN);
    assert_false(waiters[1].returned);

    reader_post(&readers[1], buffer, SHORT, 0);
    pthread_join(waiters[1].thread, NULL);
    assert_int_equal(waiters[1].result, 1);

    /* With no thread waiting, the signal is kept for the next. */
    assert_int_equal(fi_cq_signal(waiters[1].queue), 0);
    wait_for_ever(&waiters[1]);
    assert_int_equal(waiters[1].result, -FI_EAGAIN);
    stream_close(&readers[0].stream);
    stream_close(&readers[1].stream);
}

static void do_nothing(int number)
{
    (void)number;
}

static void a_posix_signal_ends_the_wait(void **state)
{
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    struct stream stream = stream_open(sst_info());
    struct waiter waiter = {.queue = stream.completions};

    (void)state;
    sigaction(SIGUSR1, &action, NULL);
    assert_int_equal(pthread_create(&waiter.thread, NULL, wait_for_ever, &waiter), 0);
    while (!waiter.returned) {
        pthread_kill(waiter.thread, SIGUSR1);
        usleep(10000);
    }
    pthread_join(waiter.thread, NULL);
    assert_int_equal(waiter.result, -FI_EAGAIN);
    stream_close(&stream);
}

static void a_batch_stops_at_an_error(void **state)
{
    struct reader reader = reader_open(&writer.contact);
    struct reader barrier = reader_open(&writer.contact);
    struct fid_cq *queue = reader.stream.completions;
    struct fi_cq_data_entry entries[4];
    struct fi_cq_err_entry error;
    unsigned char buffers[4];

    (void)state;
    for (int i = 0; i < 4; i++)
        reader_post(&reader, &buffers[i], 1, i == 2 ? REGION_SIZE : 0);
    assert_int_equal(reader_fetch(&barrier, 1, 0), 0);

    /* SST 2.10 leaves this uninitialised. */
    memset(&error, 0xa5, sizeof(error));
    assert_int_equal(fi_cq_readerr(queue, &error, 0), -FI_EAGAIN);
    assert_int_equal(fi_cq_read(queue, entries, 4), 2);
    assert_ptr_equal(entries[1].op_context, &buffers[1]);
    assert_int_equal(fi_cq_read(queue, entries, 4), -FI_EAVAIL);
    assert_int_equal(fi_cq_readerr(queue, &error, 0), 1);
    assert_ptr_equal(error.op_context, &buffers[2]);
    assert_int_equal(error.err, FI_EACCES);
    assert_non_null(fi_cq_strerror(queue, error.err, error.err_data, NULL, error.len));
    assert_int_equal(fi_cq_read(queue, entries, 4), 1);
    stream_close(&reader.stream);
    stream_close(&barrier.stream);
}

int run_queues(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_read_times_out_without_spinning),
        cmocka_unit_test(fi_cq_signal_wakes_only_its_queue),
        cmocka_unit_test(a_posix_signal_ends_the_wait),
        cmocka_unit_test(a_batch_stops_at_an_error),
    };

    writer = writer_start();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    writer_stop(&writer);
    return failures;
}
