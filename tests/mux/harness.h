/* Writers in other processes, and streams to them. The tests run on the stand-in driver, with
 * MUX_WRITER naming mux-writer and MUX the multiplexer. Helpers exit on failure, so any thread may
 * call them. */
#pragma once

#include "contact.h"
#include "stream.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/types.h>

#include <cmocka.h>

/* One packet; several; and enough for a rendezvous. */
enum {
    SHORT = 100,
    MEDIUM = 12000,
    LONG = 300000
};

/* Only a failing test waits this long. */
enum {
    PATIENCE_MS = 30000
};

struct writer {
    pid_t pid;
    int commands;
    int replies;
    struct contact contact;
};

struct reader {
    struct stream stream;
    struct contact contact;
    fi_addr_t address;
};

struct completion {
    void *context;
    uint64_t flags;
    size_t length;
    int error;
};

enum writer_kind {
    DIRECT,
    MULTIPLEXED
};

/* `node` is one of $WIRE, or NULL for ours. A multiplexed writer cannot take commands. */
struct writer writer_start_on(const char *node, enum writer_kind kind);

/* A direct one, on $WRITER_NODE if that is set. */
struct writer writer_start(void);

/* The same for one that may be replaced while it owes reads, which on another node is noticed only
 * if it is multiplexed. */
struct writer writer_start_mortal(void);

/* Stop and continue the whole process. */
void writer_freeze(const struct writer *writer);
void writer_thaw(const struct writer *writer);

char writer_command(const struct writer *writer, char command);
void writer_stop(const struct writer *writer);
void writer_kill(const struct writer *writer);

/* SST's request, found once. */
struct fi_info *sst_info(void);

struct reader reader_open(const struct contact *contact);

/* The buffer is the context. */
void reader_post(const struct reader *reader, void *buffer, size_t length, size_t offset);
struct completion stream_wait(const struct stream *stream);

/* One whole read. Returns its error, or FI_EIO if it brought the wrong data. */
int reader_fetch(const struct reader *reader, size_t length, size_t offset);

/* Opens a stream and makes its first read, which must succeed. */
struct reader reader_connect(const struct writer *writer);

bool stream_is_quiet(const struct stream *stream);

/* The bytes that malloc() has given out. */
long heap_in_use(void);

/* Exits if it is not in the environment. */
char *required_variable(const char *name);

int run_calls(void);
int run_queues(void);
int run_faults(void);
int run_others(void);
int run_units(void);
int run_threads(void);
int run_costs(void);
int run_remote(void);
int run_starved(void);
int run_rails(void);
int run_storm(void);
