#include "node/source.h"

#include "base/error.h"
#include "node/convert.h"

#include <stdlib.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* The variables rank as they do in hwloc. */
struct source source_from_environment(void)
{
    struct source source = {.root = variable("HWLOC_FSROOT")};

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

struct libbind_node *libbind_node_discover(const char *cache, struct libbind_error **error)
{
    struct source source = source_from_environment();
    struct sysfs sysfs = {.root = source.root};
    struct conversion conversion = {.sysfs = source.root ? &sysfs : NULL, .error = error};

    (void)cache;
    if (topology_new(&conversion.topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED, error) < 0)
        return NULL;
    if (load_source(conversion.topology, &source, error) == 0)
        convert(&conversion);
    hwloc_topology_destroy(conversion.topology);
    if (!conversion.node)
        return NULL;
    conversion.node->live = true;
    if (node_refresh(conversion.node, error) == 0)
        return conversion.node;
    libbind_node_free(conversion.node);
    return NULL;
}
