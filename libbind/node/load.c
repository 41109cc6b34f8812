#include "node/source.h"

#include "base/error.h"
#include "node/convert.h"

#include <string.h>
#include <unistd.h>

int load_xml(hwloc_topology_t topology, const char *path, struct libbind_error **error)
{
    if (hwloc_topology_set_xml(topology, path) < 0 || hwloc_topology_load(topology) < 0)
        return fail(error, LIBBIND_ERROR_INVALID, "hwloc cannot read the topology '%s'", path);
    return 0;
}

int load_synthetic(hwloc_topology_t topology, const char *description, struct libbind_error **error)
{
    if (hwloc_topology_set_synthetic(topology, description) < 0 ||
        hwloc_topology_load(topology) < 0)
        return fail(error, LIBBIND_ERROR_INVALID, "hwloc cannot read the topology '%s'",
                    description);
    return 0;
}

struct libbind_node *libbind_node_load(const char *topology, struct libbind_error **error)
{
    struct conversion conversion = {.error = error};

    if (topology_new(&conversion.topology, 0, error) < 0)
        return NULL;
    if ((access(topology, F_OK) == 0 ? load_xml : load_synthetic)(conversion.topology, topology,
                                                                  error) == 0)
        convert(&conversion);
    hwloc_topology_destroy(conversion.topology);
    return conversion.node;
}
