/* Where a topology comes from. */
#pragma once

#include "input/node/node.h"

#include <hwloc.h>

/* At most one of `xml` and `synthetic` is set. */
struct source {
    const char *xml;
    const char *synthetic;
    const char *root;    /* of its /sys and /proc, or NULL if it is not the real one */
    unsigned long flags; /* hwloc's, for loading it */
};

/* Returns what hwloc's variables say that this machine is. */
struct source source_from_environment(void);

/* Each loads a topology that topology_new() made. */
int load_xml(hwloc_topology_t topology, const char *path, struct libbind_error **error);
int load_synthetic(hwloc_topology_t topology, const char *description,
                   struct libbind_error **error);

/* Returns a file's bytes, unzipped if need be and with a NUL after them, for the caller to free. A
 * pipe has `patience` milliseconds in which to end. "-" is standard input, which may take any time.
 */
char *read_topology_file(const char *path, int patience, size_t *length,
                         struct libbind_error **error);
