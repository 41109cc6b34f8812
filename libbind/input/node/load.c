/* Topology files. */
#include "input/node/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "input/node/convert.h"
#include "input/node/xml.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIPE_PATIENCE_MS = 5000,
    FIRST_CAPACITY = 64 << 10,
};

struct input {
    const char *path;
    int fd;
    int64_t deadline;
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
        int ready = poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, left > 0 ? (int)left : 0);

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
    return fail(error, LIBBIND_ERROR_INVALID, "the topology '%s' is past the limit of %d MiB",
                input->path, MAX_TOPOLOGY_BYTES >> 20);
}

char *read_topology_file(const char *path, int patience, size_t *length,
                         struct libbind_error **error)
{
    struct input input = {.path = path, .deadline = milliseconds_now() + patience};

    input.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (input.fd < 0) {
        unreadable(path, error);
        return NULL;
    }
    if (read_to_end(&input, error) < 0) {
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
    const char *root = text ? xml_check(text, length, path, error) : NULL;
    int result = root ? 0 : -1;

    if (root && (hwloc_topology_set_xmlbuffer(topology, root, (int)strlen(root) + 1) < 0 ||
                 hwloc_topology_load(topology) < 0))
        result = fail(error, LIBBIND_ERROR_INVALID,
                      "hwloc refuses the topology '%s'. To see why, run: HWLOC_XML_VERBOSE=1 "
                      "lstopo -i FILE",
                      path);
    free(text);
    return result;
}

/* Also true of a mistyped file name, so that the message is about the file. */
static bool names_file(const char *topology)
{
    bool only_counts = !topology[strspn(topology, "0123456789 \t\r\n")];
    bool synthetic = only_counts || (strchr(topology, ':') && !strpbrk(topology, "/."));

    return !synthetic || access(topology, F_OK) == 0;
}

struct libbind_node *libbind_node_load(const char *topology, struct libbind_error **error)
{
    struct conversion conversion = {.error = error};

    if (!topology) {
        fail(error, LIBBIND_ERROR_INVALID, "libbind_node_load() needs a topology");
        return NULL;
    }
    if (topology_new(&conversion.topology, 0, error) < 0)
        return NULL;

    int loaded = names_file(topology) ? load_xml(conversion.topology, topology, error)
                                      : load_synthetic(conversion.topology, topology, error);
    if (loaded == 0)
        convert(&conversion);
    hwloc_topology_destroy(conversion.topology);
    return conversion.node;
}
