/* Reads topology files. */
#include "input/node/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/strings.h"
#include "input/node/xml.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PIPE_PATIENCE_MS = 5000,
    GZIP_FORMAT = 16, /* what zlib wants added to the window's size */
};

#define GZIP_MARK "\x1f\x8b"
#define STANDARD_INPUT "-"

static int unreadable(const char *path, struct libbind_error **error)
{
    if (errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EIO)
        return fail_system(error, "cannot read the topology '%s'", path);
    return fail(error, LIBBIND_ERROR_INVALID, "cannot read the topology '%s': %s", path,
                strerror(errno));
}

static int too_large(const char *path, struct libbind_error **error)
{
    return fail(error, LIBBIND_ERROR_INVALID, "the topology '%s' is past the limit of %d MiB", path,
                MAX_TOPOLOGY_BYTES >> 20);
}

/* `deadline` is 0 for none. */
static int read_to_end(struct text *text, int fd, int64_t deadline, const char *path,
                       struct libbind_error **error)
{
    char chunk[BUFSIZ];

    while (!text->failed && text->length <= MAX_TOPOLOGY_BYTES) {
        int64_t left = deadline - milliseconds_now();
        int patience = left > 0 ? (int)left : 0;
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, deadline ? patience : -1);

        if (ready == 0)
            return fail(error, LIBBIND_ERROR_INVALID,
                        "the topology '%s' is a pipe or device that did not end in time. Save it "
                        "to a file first",
                        path);

        ssize_t got = ready < 0 ? -1 : read(fd, chunk, sizeof chunk);
        if (got == 0)
            return 0;
        if (got > 0)
            text_add_bytes(text, chunk, (size_t)got);
        else if (errno != EINTR && errno != EAGAIN)
            return unreadable(path, error);
    }
    return text->failed ? fail_memory(error) : too_large(path, error);
}

#define FROM(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Replaces gzipped data with its text. zlib is loaded only now, as each library in slurmstepd slows
 * the start of every task. */
static int unzip(struct text *input, const char *path, struct libbind_error **error)
{
    void *zlib = dlopen("libz.so.1", RTLD_LAZY);

    if (!zlib)
        return fail(error, LIBBIND_ERROR_SYSTEM, "cannot unzip the topology '%s': %s", path,
                    dlerror());

    const uInt room = MAX_TOPOLOGY_BYTES + 1;
    char *text = malloc(room);
    z_stream stream = {.next_in = (Bytef *)input->data,
                       .avail_in = (uInt)input->length,
                       .next_out = (Bytef *)text,
                       .avail_out = room};
    int status = text ? FROM(zlib, inflateInit2_)(&stream, MAX_WBITS + GZIP_FORMAT, ZLIB_VERSION,
                                                  (int)sizeof stream)
                      : Z_MEM_ERROR;

    if (status == Z_OK) {
        status = FROM(zlib, inflate)(&stream, Z_FINISH);
        FROM(zlib, inflateEnd)(&stream);
    }
    dlclose(zlib);
    text_clear(input);
    *input = (struct text){.data = text, .length = stream.total_out, .capacity = room};
    if (status == Z_MEM_ERROR)
        return fail_memory(error);
    if (input->length > MAX_TOPOLOGY_BYTES)
        return too_large(path, error);
    if (status != Z_STREAM_END)
        return fail(error, LIBBIND_ERROR_INVALID, "the gzipped topology '%s' is damaged or cut off",
                    path);
    text[input->length] = '\0';
    return 0;
}

char *read_topology_file(const char *path, int patience, size_t *length,
                         struct libbind_error **error)
{
    /* Standard input may come from a command that waits for a password or in a queue. */
    bool standard = strcmp(path, STANDARD_INPUT) == 0;
    int64_t deadline = standard ? 0 : milliseconds_now() + patience;
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct text text = {0};

    if (fd < 0) {
        unreadable(path, error);
        return NULL;
    }

    int result = read_to_end(&text, fd, deadline, path, error);
    close(fd);
    if (result < 0 || (after_start(text.data, GZIP_MARK) && unzip(&text, path, error) < 0)) {
        text_clear(&text);
        return NULL;
    }
    *length = text.length;
    return text_finish(&text, error);
}

int load_xml(hwloc_topology_t topology, const char *path, struct libbind_error **error)
{
    size_t length;
    char *text = read_topology_file(path, PIPE_PATIENCE_MS, &length, error);
    int result = text ? xml_load(topology, text, length, path, error) : -1;

    free(text);
    return result;
}
