/* mux-reader STREAMS wait|poll < CONTACTS
 *
 * Deals STREAMS endpoints to one or more mux-writers and reads through each in turn, with one read
 * under way for each writer. Prints the median microseconds for each read of 8 bytes, and of 1 MiB.
 * "wait" blocks in fi_cq_sread() with automatic progress, as SST 2.10 does; "poll" spins on
 * fi_cq_read() with manual progress. */
#include "contact.h"
#include "stream.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_STREAMS = 160,
    SMALL = 8,
    LARGE = 1 << 20,
    MOST_WRITERS = 4,
    MOST_READS = 20000,
    MILLISECONDS = 250
};

static struct stream streams[MOST_STREAMS];
static fi_addr_t addresses[MOST_STREAMS];
static long stream_count;
static unsigned char buffers[MOST_WRITERS][LARGE];
static struct contact contacts[MOST_WRITERS];
static long writer_count;
static bool polling;

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void post_read(long index, size_t length)
{
    const struct contact *contact = &contacts[index % writer_count];
    unsigned char *buffer = buffers[index % writer_count];

    stream_check("fi_read", fi_read(streams[index].endpoint, buffer, length, NULL, addresses[index],
                                    contact->address, contact->key, buffer));
}

static void await_read(long index)
{
    struct fid_cq *queue = streams[index].completions;
    struct fi_cq_data_entry entry;
    ssize_t result;

    do
        result = polling ? fi_cq_read(queue, &entry, 1) : fi_cq_sread(queue, &entry, 1, NULL, -1);
    while (result == -FI_EAGAIN);
    stream_check("fi_cq_read", result == 1 ? 0 : result);
}

/* All are posted before any is awaited. */
static void read_from_each_writer(long turn, size_t length)
{
    long first = turn % (stream_count / writer_count) * writer_count;

    for (long i = 0; i < writer_count; i++)
        post_read(first + i, length);
    for (long i = 0; i < writer_count; i++)
        await_read(first + i);
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;

    return (difference > 0) - (difference < 0);
}

static double median_time(size_t length)
{
    static double times[MOST_READS];
    long reads = 0;

    for (long i = 0; i < stream_count / writer_count; i++)
        read_from_each_writer(i, length);
    memset(buffers, 0, sizeof(buffers));
    double start = microseconds();
    double last = start;
    while (reads < MOST_READS && last - start < MILLISECONDS * 1e3) {
        read_from_each_writer(reads, length);
        double now = microseconds();
        times[reads++] = (now - last) / (double)writer_count;
        last = now;
    }
    for (long i = 0; i < writer_count; i++)
        if (!holds_pattern(buffers[i], length, contacts[i].seed, 0))
            errx(EXIT_FAILURE, "wrong data");
    qsort(times, reads, sizeof(*times), compare);
    return times[reads / 2];
}

int main(int argc, char **argv)
{
    struct fi_info *hints = stream_hints();

    stream_count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    writer_count = (long)fread(contacts, sizeof(*contacts), MOST_WRITERS, stdin);
    if (writer_count < 1 || stream_count < writer_count || stream_count > MOST_STREAMS)
        errx(2, "usage: mux-reader STREAMS wait|poll < CONTACTS");
    polling = strcmp(argv[2], "poll") == 0;
    if (polling)
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    struct fi_info *info = stream_find(SST_API, hints);
    for (long i = 0; i < stream_count; i++) {
        streams[i] = stream_open(info);
        if (fi_av_insert(streams[i].addresses, contacts[i % writer_count].name, 1, &addresses[i], 0,
                         NULL) != 1)
            errx(EXIT_FAILURE, "fi_av_insert failed");
    }
    double small = median_time(SMALL);
    printf("%f %f\n", small, median_time(LARGE));
    return EXIT_SUCCESS;
}
