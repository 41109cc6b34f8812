/* A machine's /sys and /proc under the current directory, which the real hwloc discovers. */
#pragma once

#define SYS "root/sys"

/* Writes 2 sockets, each a NUMA node of 2 one-thread cores, and points HWLOC_FSROOT at them. */
void fake_machine(void);

/* `cpus` is a mask in hexadecimal. */
void fake_memory(unsigned number, const char *cpus, const char *distances);

/* Adds the PCI device 0000:BUS:00.0. */
void fake_pci(unsigned bus, unsigned socket, unsigned pci_class, unsigned vendor, unsigned device);

/* Gives a PCI device an entry such as /sys/class/infiniband/mlx5_0. */
void fake_class_entry(unsigned bus, const char *class_name, const char *name);

void fake_port(const char *name, unsigned port, const char *state, const char *link_layer);

/* Writes an Omni-Path unit's files, with its link up. */
void fake_unit(const char *directory, const char *contexts, const char *numa_node);

/* Writes entry `index` of AMD's compute driver; bus 0 makes it a CPU's. */
void fake_kfd(unsigned index, unsigned bus, unsigned partition);
