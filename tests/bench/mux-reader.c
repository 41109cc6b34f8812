/* mux-reader STREAMS wait|poll < CONTACT
 *
 * Reads from a mux-writer through each of STREAMS endpoints in turn, one read at a time, and prints
 * the median microseconds of an 8-byte read and of a 1 MiB read. "wait" blocks in fi_cq_sread()
 * with automatic progress, as SST 2.10 does; "poll" spins on fi_cq_read() with manual progress. */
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
    MOST_READS = 20000,
    MILLISECONDS = 250
};

static struct stream streams[MOST_STREAMS];
static fi_addr_t addresses[MOST_STREAMS];
static unsigned char buffer[LARGE];
static struct contact contact;
static bool polling;

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void read_once(long index, size_t length)
{
    struct fid_cq *queue = streams[index].completions;
    struct fi_cq_data_entry entry;
    ssize_t result;

    stream_check("fi_read", fi_read(streams[index].endpoint, buffer, length, NULL, addresses[index],
                                    contact.address, contact.key, buffer));
    do
        result = polling ? fi_cq_read(queue, &entry, 1) : fi_cq_sread(queue, &entry, 1, NULL, -1);
    while (result == -FI_EAGAIN);
    stream_check("fi_cq_read", result == 1 ? 0 : result);
}

static int compare(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;

    return (difference > 0) - (difference < 0);
}

static double median_time(long count, size_t length)
{
    static double times[MOST_READS];
    long reads = 0;

    for (long i = 0; i < count; i++)
        read_once(i, length);
    memset(buffer, 0, length);
    double start = microseconds();
    double last = start;
    while (reads < MOST_READS && last - start < MILLISECONDS * 1e3) {
        read_once(reads % count, length);
        double now = microseconds();
        times[reads++] = now - last;
        last = now;
    }
    if (!holds_pattern(buffer, length, contact.seed, 0))
        errx(EXIT_FAILURE, "wrong data");
    qsort(times, reads, sizeof(*times), compare);
    return times[reads / 2];
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    struct fi_info *hints = stream_hints();

    if (count < 1 || count > MOST_STREAMS || fread(&contact, sizeof(contact), 1, stdin) != 1)
        errx(2, "usage: mux-reader STREAMS wait|poll < CONTACT");
    polling = strcmp(argv[2], "poll") == 0;
    if (polling)
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    struct fi_info *info = stream_find(SST_API, hints);
    for (long i = 0; i < count; i++) {
        streams[i] = stream_open(info);
        if (fi_av_insert(streams[i].addresses, contact.name, 1, &addresses[i], 0, NULL) != 1)
            errx(EXIT_FAILURE, "fi_av_insert failed");
    }
    double small = median_time(count, SMALL);
    printf("%f %f\n", small, median_time(count, LARGE));
    return EXIT_SUCCESS;
}
