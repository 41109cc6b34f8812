/* The cores, domains and NUMA nodes of the whole machine, whatever part of it we may run on. */
#include "audit.h"

#include "allocate.h"
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

hwloc_bitmap_t new_set(void)
{
    return need(hwloc_bitmap_alloc());
}

static hwloc_obj_t package_of(hwloc_topology_t topology, hwloc_obj_t cpu)
{
    return hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu);
}

/* A domain's CPUs share a package and their local NUMA nodes, and follow each other in hwloc. */
static void find_domains(struct machine *machine)
{
    hwloc_topology_t topology = machine->topology;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        hwloc_obj_t before = cpu->prev_cousin;
        if (!before || package_of(topology, before) != package_of(topology, cpu) ||
            !hwloc_bitmap_isequal(before->nodeset, cpu->nodeset))
            *APPEND(machine->domains, machine->domain_count) = new_set();
        hwloc_bitmap_set(machine->domains[machine->domain_count - 1], cpu->os_index);
    }
}

int machine_load(struct machine *machine)
{
    if (hwloc_topology_init(&machine->topology) != 0)
        return report_no_memory();
    /* That part of hwloc would run on each CPU in turn, among the tasks that we measure. */
    hwloc_topology_set_components(machine->topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                  "x86");
    hwloc_topology_set_flags(machine->topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(machine->topology) != 0)
        return report(STATUS_INVALID, "cannot describe this machine: %s", strerror(errno));
    find_domains(machine);
    machine->memory_count =
        (unsigned)hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_NUMANODE);
    return STATUS_OK;
}

/* A cure is for a step that starts again, once its tasks have given their contexts back. */
static int free_contexts(struct libbind_node *node, struct libbind_error **error)
{
    unsigned units = libbind_node_count(node, LIBBIND_PART_UNIT);
    unsigned *contexts = allocate(units, sizeof *contexts);
    for (unsigned unit = 0; unit < units; unit++)
        if (libbind_node_unit(node, unit, LIBBIND_UNIT_ACTIVE))
            contexts[unit] = libbind_node_unit(node, unit, LIBBIND_UNIT_CONTEXTS);
    int result = units ? libbind_node_set_contexts(node, contexts, units, error) : 0;
    free(contexts);
    return result;
}

const struct libbind_node *machine_node(struct machine *machine)
{
    struct libbind_error *error = NULL;
    if (machine->node)
        return machine->node;
    machine->node = libbind_node_discover(NULL, &error);
    if (!machine->node || free_contexts(machine->node, &error) != 0) {
        report_error(error);
        exit(STATUS_INVALID);
    }
    return machine->node;
}

hwloc_obj_t machine_next_core(const struct machine *machine, hwloc_const_bitmap_t cpus,
                              hwloc_obj_t core)
{
    int depth = hwloc_get_type_or_below_depth(machine->topology, HWLOC_OBJ_CORE);
    return hwloc_get_next_obj_covering_cpuset_by_depth(machine->topology, cpus, depth, core);
}

unsigned machine_count_cores(const struct machine *machine, hwloc_const_bitmap_t cpus)
{
    unsigned count = 0;
    for (hwloc_obj_t core = NULL; (core = machine_next_core(machine, cpus, core));)
        count++;
    return count;
}

void machine_clear(struct machine *machine)
{
    for (size_t i = 0; i < machine->domain_count; i++)
        hwloc_bitmap_free(machine->domains[i]);
    free(machine->domains);
    libbind_node_free(machine->node);
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
}
