/* Turns an hwloc topology into a node, one table after another. */
#pragma once

#include "input/node/node.h"
#include "input/node/sysfs.h"

#include <hwloc.h>

struct conversion {
    hwloc_topology_t topology;
    struct sysfs *sysfs; /* the same machine's, for what hwloc leaves out; or NULL */
    struct libbind_node *node;
    bool guessed; /* a device cgroup hid a fact that another caller may see */
    struct libbind_error **error;
};

/* Makes a topology, not yet loaded, that keeps the devices and runs no vendor's library. */
int topology_new(hwloc_topology_t *topology, unsigned long flags, struct libbind_error **error);

/* Sets `node`, which the caller frees, and returns it. */
struct libbind_node *convert(struct conversion *conversion);

/* The stages, in order. */
int convert_cores(struct conversion *conversion);
int convert_kinds(struct conversion *conversion);
int convert_memories(struct conversion *conversion);
int convert_gpus(struct conversion *conversion);
int convert_adapters(struct conversion *conversion);

/* Fills in a GPU's device files and UUID. `sysfs` may be NULL, and `render_minor` NONE. */
void identify_gpu(struct gpu *gpu, hwloc_obj_t device, struct sysfs *sysfs, unsigned render_minor);

/* Returns the cores in an object that is neither memory nor a device. */
struct span cores_in(const struct libbind_node *node, hwloc_obj_t object);

/* Returns the object of a type that `object` is or lies in, or NULL. hwloc's own function finds
 * nothing where a type lies at several depths. */
hwloc_obj_t ancestor(hwloc_obj_t object, hwloc_obj_type_t type);

/* Returns a PCI device's address as a number that sorts in bus order. */
uint64_t pci_order(hwloc_obj_t device);

/* Returns where a PCI or OS device sits. */
struct slot slot_of(const struct libbind_node *node, hwloc_obj_t object);
