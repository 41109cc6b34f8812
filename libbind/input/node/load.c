/* Reads topology files. */
#include "input/node/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "input/node/xml.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PIPE_PATIENCE_MS = 5000,
    FIRST_CAPACITY = 64 << 10,
    GZIP_FORMAT = 16, /* what zlib wants added to the window's size */
};

#define STANDARD_INPUT "-"

struct input {
    const char *path;
    int fd;
    int64_t deadline; /* 0 for none */
    char *data;
    size_t length;
    size_t capacity;
};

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

/* The buffer stops at one byte past the limit, and a NUL. */
static bool grow(struct input *input)
{
    size_t capacity = input->capacity ? 2 * input->capacity : FIRST_CAPACITY;

    if (capacity >= MAX_TOPOLOGY_BYTES)
        capacity = MAX_TOPOLOGY_BYTES + 1;

    char *data = realloc(input->data, capacity + 1);
    if (!data)
        return false;
    input->data = data;
    input->capacity = capacity;
    return true;
}

static int read_to_end(struct input *input, struct libbind_error **error)
{
    while (input->length <= MAX_TOPOLOGY_BYTES) {
        if (input->length == input->capacity && !grow(input))
            return fail_memory(error);

        int64_t left = input->deadline - milliseconds_now();
        int patience = left > 0 ? (int)left : 0;
        int ready =
            poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, input->deadline ? patience : -1);

        if (ready == 0)
            return fail(error, LIBBIND_ERROR_INVALID,
                        "the topology '%s' is a pipe or device that did not end in time. Save it "
                        "to a file first",
                        input->path);

        ssize_t got = ready < 0 ? -1
                                : read(input->fd, input->data + input->length,
                                       input->capacity - input->length);
        if (got == 0) {
            input->data[input->length] = '\0';
            return 0;
        }
        if (got > 0)
            input->length += (size_t)got;
        else if (errno != EINTR && errno != EAGAIN)
            return unreadable(input->path, error);
    }
    return too_large(input->path, error);
}

static bool is_gzipped(const struct input *input)
{
    return input->length >= 2 && memcmp(input->data, "\x1f\x8b", 2) == 0;
}

#define FROM(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Replaces gzipped data with its text. zlib is loaded only now, as each library in slurmstepd slows
 * the start of every task. */
static int unzip(struct input *input, struct libbind_error **error)
{
    void *zlib = dlopen("libz.so.1", RTLD_LAZY);

    if (!zlib)
        return fail(error, LIBBIND_ERROR_SYSTEM, "cannot unzip the topology '%s': %s", input->path,
                    dlerror());

    char *text = malloc(MAX_TOPOLOGY_BYTES + 1);
    z_stream stream = {.next_in = (Bytef *)input->data,
                       .avail_in = (uInt)input->length,
                       .next_out = (Bytef *)text,
                       .avail_out = MAX_TOPOLOGY_BYTES + 1};
    int status = text ? FROM(zlib, inflateInit2_)(&stream, MAX_WBITS + GZIP_FORMAT, ZLIB_VERSION,
                                                  (int)sizeof stream)
                      : Z_MEM_ERROR;

    if (status == Z_OK) {
        status = FROM(zlib, inflate)(&stream, Z_FINISH);
        FROM(zlib, inflateEnd)(&stream);
    }
    dlclose(zlib);
    free(input->data);
    input->data = text;
    input->length = stream.total_out;
    if (status == Z_MEM_ERROR)
        return fail_memory(error);
    if (input->length > MAX_TOPOLOGY_BYTES)
        return too_large(input->path, error);
    if (status != Z_STREAM_END)
        return fail(error, LIBBIND_ERROR_INVALID, "the gzipped topology '%s' is damaged or cut off",
                    input->path);
    text[input->length] = '\0';
    return 0;
}

char *read_topology_file(const char *path, int patience, size_t *length,
                         struct libbind_error **error)
{
    struct input input = {.path = path};

    /* Standard input may come from a command that waits for a password or in a queue. */
    if (strcmp(path, STANDARD_INPUT) == 0) {
        input.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    } else {
        input.deadline = milliseconds_now() + patience;
        input.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    if (input.fd < 0) {
        unreadable(path, error);
        return NULL;
    }
    if (read_to_end(&input, error) < 0 || (is_gzipped(&input) && unzip(&input, error) < 0)) {
        free(input.data);
        input.data = NULL;
    }
    close(input.fd);
    *length = input.length;
    return input.data;
}

int load_xml(hwloc_topology_t topology, const char *path, struct libbind_error **error)
{
    size_t length;
    char *text = read_topology_file(path, PIPE_PATIENCE_MS, &length, error);
    int result = text ? xml_load(topology, text, length, path, error) : -1;

    free(text);
    return result;
}
