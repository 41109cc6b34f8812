/* What streams cost, and that it is given back. Not for a sanitized build, whose heap differs. */
#include "harness.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct writer writer;

static long count_entries(const char *path)
{
    DIR *directory = opendir(path);
    long count = 0;

    assert_non_null(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

enum size {
    MAPPED,
    RESIDENT
};

static long bytes(enum size which)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[256];
    char *rest;

    assert_non_null(file);
    assert_non_null(fgets(line, sizeof(line), file));
    fclose(file);
    long mapped = strtol(line, &rest, 10);
    return (which == MAPPED ? mapped : strtol(rest, NULL, 10)) * getpagesize();
}

static struct reader open_and_read(void)
{
    struct reader reader = reader_open(&writer.contact);

    assert_int_equal(reader_fetch(&reader, SHORT, 0), 0);
    return reader;
}

static void each_of_800_streams_costs_little(void **state)
{
    enum {
        STREAMS = 800
    };
    static struct reader readers[STREAMS];

    (void)state;
    readers[0] = open_and_read();
    long threads = count_entries("/proc/self/task");
    long descriptors = count_entries("/proc/self/fd");
    long resident = bytes(RESIDENT);
    long allocated = heap_in_use();

    for (int i = 1; i < STREAMS; i++)
        readers[i] = open_and_read();
    resident = (bytes(RESIDENT) - resident) / (STREAMS - 1);
    allocated = (heap_in_use() - allocated) / (STREAMS - 1);
    print_message("each further stream: %ld bytes resident, %ld allocated\n", resident, allocated);
    assert_int_equal(count_entries("/proc/self/task"), threads);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
    assert_true(resident < 64 * 1024 && allocated < 64 * 1024);
    for (int i = 0; i < STREAMS; i++)
        stream_close(&readers[i].stream);
}

/* Each round abandons a read of every size. */
static void churn(int rounds)
{
    static unsigned char buffer[LONG];

    for (int i = 0; i < rounds; i++) {
        struct reader reader = open_and_read();

        reader_post(&reader, buffer, SHORT, 0);
        reader_post(&reader, buffer, MEDIUM, 0);
        reader_post(&reader, buffer, LONG, 0);
        stream_close(&reader.stream);
    }
}

static void streams_come_and_go_without_growth(void **state)
{
    enum {
        ROUNDS = 2000
    };

    (void)state;
    churn(100);
    long before = heap_in_use();
    churn(ROUNDS);
    long growth = heap_in_use() - before;
    print_message("%d streams grew the heap by %ld bytes\n", ROUNDS, growth);
    assert_true(growth < 8 * ROUNDS);
}

static void replace_writer(int times)
{
    for (int i = 0; i < times; i++) {
        (i % 2 ? writer_kill : writer_stop)(&writer);
        writer = writer_start_mortal();
        struct reader reader = open_and_read();
        stream_close(&reader.stream);
    }
}

static void replaced_writers_are_unmapped(void **state)
{
    enum {
        WRITERS = 6
    };

    (void)state;
    replace_writer(2);
    long mapped = bytes(MAPPED);
    long allocated = heap_in_use();
    replace_writer(WRITERS);
    allocated = (heap_in_use() - allocated) / WRITERS;
    print_message("each replaced writer left %ld bytes\n", allocated);
    assert_true(bytes(MAPPED) - mapped < 1 << 20);
    assert_true(allocated < 4096);
}

int run_costs(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_of_800_streams_costs_little),
        cmocka_unit_test(streams_come_and_go_without_growth),
        cmocka_unit_test(replaced_writers_are_unmapped),
    };

    writer = writer_start();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    writer_stop(&writer);
    return failures;
}
