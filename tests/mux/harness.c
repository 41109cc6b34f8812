#include "harness.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct writer spawn_writer(char **arguments)
{
    posix_spawn_file_actions_t actions;
    struct writer writer;
    int commands[2];
    int replies[2];

    if (pipe2(commands, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "pipe");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, replies[1], STDOUT_FILENO);
    if (posix_spawnp(&writer.pid, arguments[0], &actions, NULL, arguments, environ))
        errx(EXIT_FAILURE, "cannot run a writer");
    posix_spawn_file_actions_destroy(&actions);
    close(commands[0]);
    close(replies[1]);
    writer.commands = commands[1];
    writer.replies = replies[0];
    if (read(writer.replies, &writer.contact, sizeof(writer.contact)) != sizeof(writer.contact) ||
        writer.contact.seed != (uint32_t)writer.pid)
        errx(EXIT_FAILURE, "the writer did not start");
    return writer;
}

char *required_variable(const char *name)
{
    char *value = getenv(name);

    if (!value)
        errx(EXIT_FAILURE, "%s is not set", name);
    return value;
}

struct writer writer_start_on(const char *node, enum writer_kind kind)
{
    char units[PATH_MAX];
    char preload[2 * PATH_MAX];

    if (node)
        snprintf(units, sizeof(units), "HFI_SYSFS_PATH=%s/%s/hfi1_0", required_variable("WIRE"),
                 node);
    else
        snprintf(units, sizeof(units), "HFI_SYSFS_PATH=%s", required_variable("HFI_SYSFS_PATH"));
    snprintf(preload, sizeof(preload), "LD_PRELOAD=%s %s",
             kind == DIRECT ? "" : required_variable("MUX"), required_variable("LD_PRELOAD"));
    char *mode = kind == DIRECT ? "nap" : "auto";
    return spawn_writer(
        (char *[]){"env", units, preload, required_variable("MUX_WRITER"), mode, NULL});
}

struct writer writer_start(void)
{
    return writer_start_on(getenv("WRITER_NODE"), DIRECT);
}

struct writer writer_start_mortal(void)
{
    const char *node = getenv("WRITER_NODE");

    return writer_start_on(node, node ? MULTIPLEXED : DIRECT);
}

void writer_freeze(const struct writer *writer)
{
    int status;

    kill(writer->pid, SIGSTOP);
    if (waitpid(writer->pid, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
        errx(EXIT_FAILURE, "the writer has gone");
}

void writer_thaw(const struct writer *writer)
{
    kill(writer->pid, SIGCONT);
}

char writer_command(const struct writer *writer, char command)
{
    if (write(writer->commands, &command, 1) != 1 || read(writer->replies, &command, 1) != 1)
        errx(EXIT_FAILURE, "the writer has gone");
    return command;
}

void writer_stop(const struct writer *writer)
{
    int status;

    close(writer->commands);
    close(writer->replies);
    if (waitpid(writer->pid, &status, 0) < 0 || status != 0)
        errx(EXIT_FAILURE, "the writer failed");
}

void writer_kill(const struct writer *writer)
{
    int status;

    kill(writer->pid, SIGTERM);
    if (waitpid(writer->pid, &status, 0) < 0 || status != SIGTERM)
        errx(EXIT_FAILURE, "the writer died of something else");
    close(writer->commands);
    close(writer->replies);
}

struct fi_info *sst_info(void)
{
    static struct fi_info *info;

    if (!info)
        info = stream_find(SST_API, stream_hints());
    return info;
}

struct reader reader_open(const struct contact *contact)
{
    struct reader reader = {stream_open(sst_info()), *contact, FI_ADDR_NOTAVAIL};

    if (fi_av_insert(reader.stream.addresses, contact->name, 1, &reader.address, 0, NULL) != 1)
        errx(EXIT_FAILURE, "fi_av_insert failed");
    return reader;
}

void reader_post(const struct reader *reader, void *buffer, size_t length, size_t offset)
{
    stream_check("fi_read", fi_read(reader->stream.endpoint, buffer, length, NULL, reader->address,
                                    reader->contact.address + offset, reader->contact.key, buffer));
}

struct completion stream_wait(const struct stream *stream)
{
    struct fi_cq_err_entry error = {0};
    struct fi_cq_data_entry entry;
    ssize_t result = fi_cq_sread(stream->completions, &entry, 1, NULL, PATIENCE_MS);

    if (result == 1)
        return (struct completion){entry.op_context, entry.flags, entry.len, 0};
    if (result != -FI_EAVAIL || fi_cq_readerr(stream->completions, &error, 0) != 1)
        errx(EXIT_FAILURE, "a completion was lost: %s", fi_strerror((int)-result));
    return (struct completion){error.op_context, error.flags, 0, error.err};
}

int reader_fetch(const struct reader *reader, size_t length, size_t offset)
{
    unsigned char *buffer = calloc(1, length + 1);

    reader_post(reader, buffer, length, offset);
    struct completion done = stream_wait(&reader->stream);
    if (done.context != buffer)
        errx(EXIT_FAILURE, "a completion was misrouted");
    if (!done.error &&
        (done.length != length || !holds_pattern(buffer, length, reader->contact.seed, offset)))
        done.error = FI_EIO;
    free(buffer);
    return done.error;
}

struct reader reader_connect(const struct writer *writer)
{
    struct reader reader = reader_open(&writer->contact);

    assert_int_equal(reader_fetch(&reader, SHORT, 0), 0);
    return reader;
}

bool stream_is_quiet(const struct stream *stream)
{
    struct fi_cq_data_entry entry;

    return fi_cq_read(stream->completions, &entry, 1) == -FI_EAGAIN;
}

long heap_in_use(void)
{
    struct mallinfo2 info = mallinfo2();

    return (long)(info.uordblks + info.hblkhd);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } groups[] = {
        {"calls", run_calls},   {"queues", run_queues},   {"faults", run_faults},
        {"others", run_others}, {"threads", run_threads}, {"costs", run_costs},
        {"units", run_units},   {"remote", run_remote},   {"starved", run_starved},
        {"rails", run_rails},   {"storm", run_storm},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(groups) / sizeof(*groups); i++)
        if (strcmp(argv[1], groups[i].name) == 0)
            return groups[i].run();
    errx(2, "usage: mux-tests GROUP");
}
