/* Makes a node from a source: the machine that this runs on, a file or a description. */
#include "input/node/source.h"

#include "base/error.h"
#include "input/node/cache.h"
#include "input/node/convert.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOCK_PATIENCE_MS = 3000
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* The variables rank as they do in hwloc. */
struct source source_from_environment(void)
{
    struct source source = {.root = variable("HWLOC_FSROOT"),
                            .flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED};

    if (source.root)
        return source;
    source.synthetic = variable("HWLOC_SYNTHETIC");
    source.xml = source.synthetic ? NULL : variable("HWLOC_XMLFILE");
    if (!(source.synthetic || source.xml) || sysfs_parse_number(variable("HWLOC_THISSYSTEM")) == 1)
        source.root = "";
    return source;
}

static int load_source(hwloc_topology_t topology, const struct source *source,
                       struct libbind_error **error)
{
    if (source->xml)
        return load_xml(topology, source->xml, error);
    if (source->synthetic)
        return load_synthetic(topology, source->synthetic, error);
    return hwloc_topology_load(topology) < 0 ? fail_system(error, "hwloc cannot discover this node")
                                             : 0;
}

/* `cache` may be NULL. */
static struct libbind_node *make_node(const struct source *source, const struct cache *cache,
                                      struct libbind_error **error)
{
    struct sysfs sysfs = {.root = source->root};
    struct conversion conversion = {.sysfs = source->root ? &sysfs : NULL, .error = error};

    if (topology_new(&conversion.topology, source->flags, error) < 0)
        return NULL;
    if (load_source(conversion.topology, source, error) == 0)
        convert(&conversion);
    if (conversion.node && cache && !conversion.guessed)
        cache_store(cache, conversion.node);
    hwloc_topology_destroy(conversion.topology);
    return conversion.node;
}

static struct libbind_node *recall_or_discover(const struct source *source, const char *directory,
                                               struct libbind_error **error)
{
    struct cache cache;
    uint64_t stamp;

    /* Taken first, so that a change during discovery leaves the cache stale and not wrong. */
    if (cache_stamp(source, &stamp, error) < 0)
        return NULL;

    struct libbind_node *node = cache_open(&cache, directory, stamp, LOCK_PATIENCE_MS);
    if (!node)
        node = make_node(source, &cache, error);
    cache_close(&cache);
    return node;
}

struct libbind_node *libbind_node_discover(const char *cache, struct libbind_error **error)
{
    struct source source = source_from_environment();
    struct libbind_node *node =
        cache ? recall_or_discover(&source, cache, error) : make_node(&source, NULL, error);

    return node_make_live(node, error);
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
    if (!topology) {
        fail_null(error, __func__, "a topology");
        return NULL;
    }
    if (names_file(topology))
        return make_node(&(struct source){.xml = topology}, NULL, error);
    return make_node(&(struct source){.synthetic = topology}, NULL, error);
}
