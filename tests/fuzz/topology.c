/* An input is tried as an XML file and as a synthetic description. What our checks let through
 * goes on to hwloc, since they exist to keep it from aborting, and then to the planner. */
#include "fuzz.h"

#include "base/set.h"
#include "input/node/convert.h"
#include "input/node/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_PLANNED_CPUS = 256 /* larger nodes only make the fuzzer slow */
};

static void try_node(struct libbind_node *node, struct libbind_error *error, unsigned choice)
{
    if (!node)
        require_refusal(error);
    else if (node->cpu_count <= MOST_PLANNED_CPUS)
        exercise_node(node, choice);
    libbind_node_free(node);
}

static void try_xml(const uint8_t *data, size_t size)
{
    struct libbind_error *error = NULL;
    int file = memfd_create("topology", MFD_CLOEXEC);
    char *path;

    REQUIRE(write(file, data, size) == (ssize_t)size);
    REQUIRE(asprintf(&path, "/proc/self/fd/%d", file) > 0);

    struct libbind_node *node = libbind_node_load(path, &error);
    try_node(node, error, (unsigned)size);
    free(path);
    close(file);
}

/* hwloc takes seconds to build thousands of CPUs. Still more are past the limit, and quick. */
static bool may_be_large(const char *description)
{
    double product = 1;

    for (char *at = (char *)description; (at = strpbrk(at, "0123456789"));) {
        unsigned long number = strtoul(at, &at, 0);

        product *= number && *at != ',' && *at != '*' ? (double)number : 1;
    }
    return product > 4 * MOST_PLANNED_CPUS && product <= MAX_CPUS;
}

/* Not through libbind_node_load(), which would take some descriptions for paths and open them. */
static void try_synthetic(const uint8_t *data, size_t size)
{
    struct libbind_error *error = NULL;
    struct conversion conversion = {.error = &error};
    char *description = strndup((const char *)data, size);

    REQUIRE(description);
    if (may_be_large(description)) {
        free(description);
        return;
    }
    REQUIRE(topology_new(&conversion.topology, 0, NULL) == 0);
    if (load_synthetic(conversion.topology, description, &error) == 0)
        convert(&conversion);
    hwloc_topology_destroy(conversion.topology);
    try_node(conversion.node, error, (unsigned)size);
    free(description);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Holding a topology keeps hwloc from loading its plugins again for every input. */
    static hwloc_topology_t held;

    REQUIRE(held || hwloc_topology_init(&held) == 0);
    try_xml(data, size);
    try_synthetic(data, size);
    return 0;
}

/* hwloc loses what it was reading when it refuses a topology. */
// NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer chose this name
const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libhwloc";
}
// NOLINTEND(bugprone-reserved-identifier)
