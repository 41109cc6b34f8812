#include "fake-sysfs.h"

#include "support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CPU SYS "/devices/system/cpu"
#define NODE SYS "/devices/system/node"
#define DEVICE "devices/pci0000:%02x/0000:%02x:00.0"

static const char *const socket_cpus[] = {"3\n", "c\n"};

__attribute__((format(printf, 2, 3))) static const char *format_in(char buffer[PATH_MAX],
                                                                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(buffer, PATH_MAX, format, arguments);
    va_end(arguments);
    return buffer;
}

static void make_link(const char *target, const char *path)
{
    make_parents(path);
    assert_int_equal(symlink(target, path), 0);
}

void fake_memory(unsigned number, const char *cpus, const char *distances)
{
    char text[PATH_MAX];

    put(cpus, NODE "/node%u/cpumap", number);
    put(distances, NODE "/node%u/distance", number);
    put(format_in(text, "Node %u MemTotal: 1048576 kB\n", number), NODE "/node%u/meminfo", number);
    put(format_in(text, "0-%u\n", number), NODE "/online");
}

void fake_machine(void)
{
    char text[PATH_MAX];

    put("first\n", "root/proc/sys/kernel/random/boot_id");
    put("0-3\n", CPU "/online");
    for (unsigned cpu = 0; cpu < 4; cpu++) {
        put(format_in(text, "%x\n", 1U << cpu), CPU "/cpu%u/topology/core_cpus", cpu);
        put(format_in(text, "%u\n", cpu % 2), CPU "/cpu%u/topology/core_id", cpu);
        put(socket_cpus[cpu / 2], CPU "/cpu%u/topology/package_cpus", cpu);
        put(format_in(text, "%u\n", cpu / 2), CPU "/cpu%u/topology/physical_package_id", cpu);
    }
    fake_memory(0, socket_cpus[0], "10 21\n");
    fake_memory(1, socket_cpus[1], "21 10\n");
    put("0-1\n", NODE "/has_cpu");
    setenv("HWLOC_FSROOT", "root", 1);
}

void fake_pci(unsigned bus, unsigned socket, unsigned pci_class, unsigned vendor, unsigned device)
{
    char text[PATH_MAX];
    char path[PATH_MAX];

    put(format_in(text, "0x%04x00\n", pci_class), SYS "/" DEVICE "/class", bus, bus);
    put(format_in(text, "0x%04x\n", vendor), SYS "/" DEVICE "/vendor", bus, bus);
    put(format_in(text, "0x%04x\n", device), SYS "/" DEVICE "/device", bus, bus);
    put(socket_cpus[socket], SYS "/" DEVICE "/local_cpus", bus, bus);
    make_link(format_in(text, "../../../" DEVICE, bus, bus),
              format_in(path, SYS "/bus/pci/devices/0000:%02x:00.0", bus));
}

void fake_class_entry(unsigned bus, const char *class_name, const char *name)
{
    char target[PATH_MAX];
    char path[PATH_MAX];

    put("", SYS "/" DEVICE "/%s/%s/uevent", bus, bus, class_name, name);
    make_link(format_in(target, "../../" DEVICE "/%s/%s", bus, bus, class_name, name),
              format_in(path, SYS "/class/%s/%s", class_name, name));
}

void fake_port(const char *name, unsigned port, const char *state, const char *link_layer)
{
    put(state, SYS "/class/infiniband/%s/ports/%u/state", name, port);
    put(link_layer, SYS "/class/infiniband/%s/ports/%u/link_layer", name, port);
    put("200 Gb/sec (4X HDR)\n", SYS "/class/infiniband/%s/ports/%u/rate", name, port);
}

void fake_unit(const char *directory, const char *contexts, const char *numa_node)
{
    put(contexts, "%s/nctxts", directory);
    put(contexts, "%s/nfreectxts", directory);
    put(numa_node, "%s/device/numa_node", directory);
    put("5: LinkUp\n", "%s/ports/1/phys_state", directory);
    put("0x2f\n", "%s/ports/1/lid", directory);
}

void fake_kfd(unsigned index, unsigned bus, unsigned partition)
{
    char text[PATH_MAX];

    put(format_in(text,
                  "cpu_cores_count 0\nsimd_count %u\nlocation_id %u\ndomain 0\n"
                  "drm_render_minor %u\n",
                  bus ? 152 : 0, bus << 8 | partition, bus ? 127 + index : 0),
        SYS "/class/kfd/kfd/topology/nodes/%u/properties", index);
}
