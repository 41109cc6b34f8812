/* CPUs, cores, packages and L3s. */
#include "input/node/convert.h"

#include "base/error.h"
#include "base/set.h"

#include <stdlib.h>

/* Returns an object's first or last CPU, or NULL. A child that has only memory is passed over. */
static hwloc_obj_t outermost_cpu(hwloc_obj_t object, bool last)
{
    while (object && object->type != HWLOC_OBJ_PU) {
        object = last ? object->last_child : object->first_child;
        while (object && hwloc_bitmap_iszero(object->cpuset))
            object = last ? object->prev_sibling : object->next_sibling;
    }
    return object;
}

struct span cores_in(const struct libbind_node *node, hwloc_obj_t object)
{
    hwloc_obj_t first = outermost_cpu(object, false);
    hwloc_obj_t last = outermost_cpu(object, true);

    if (!first || !last)
        return (struct span){0, 0};

    unsigned core = node->cpus[first->logical_index].core;
    return (struct span){core, node->cpus[last->logical_index].core - core + 1};
}

hwloc_obj_t ancestor(hwloc_obj_t object, hwloc_obj_type_t type)
{
    while (object && object->type != type)
        object = object->parent;
    return object;
}

/* Numbers the objects of one type as a walk over the CPUs meets them. */
struct numbering {
    hwloc_obj_t latest;
    unsigned count;
};

static unsigned number_of(struct numbering *numbering, hwloc_obj_t object)
{
    if (!numbering->count || object != numbering->latest)
        numbering->count++;
    numbering->latest = object;
    return numbering->count - 1;
}

static void add_cpus(struct libbind_node *node, hwloc_obj_t first)
{
    struct numbering cores = {0};
    struct numbering packages = {0};
    struct numbering l3s = {0};

    for (hwloc_obj_t cpu = first; cpu; cpu = cpu->next_cousin) {
        hwloc_obj_t core = ancestor(cpu, HWLOC_OBJ_CORE);
        unsigned index = number_of(&cores, core ? core : cpu);

        if (index == node->core_count) {
            hwloc_obj_t l3 = ancestor(cpu, HWLOC_OBJ_L3CACHE);

            node->cores[node->core_count++] = (struct core){
                .cpus = {node->cpu_count, 0},
                .package = number_of(&packages, ancestor(cpu, HWLOC_OBJ_PACKAGE)),
                .l3 = l3 ? number_of(&l3s, l3) : NONE,
                .memory = NONE,
            };
        }
        node->cores[index].cpus.count++;
        node->cpus[node->cpu_count++] = (struct cpu){cpu->os_index, index};
    }
    node->package_count = packages.count;
}

static int check_cpus(hwloc_obj_t first, struct libbind_error **error)
{
    struct set seen = {0};

    for (hwloc_obj_t cpu = first; cpu; cpu = cpu->next_cousin) {
        if (cpu->os_index >= MAX_CPUS)
            return fail(error, LIBBIND_ERROR_INVALID,
                        "the topology has a CPU numbered %u; the limit is %d CPUs, from 0",
                        cpu->os_index, MAX_CPUS);
        if (set_has(&seen, cpu->os_index))
            return fail(error, LIBBIND_ERROR_INVALID, "the topology has two CPUs numbered %u",
                        cpu->os_index);
        set_add(&seen, cpu->os_index);
    }
    return 0;
}

int convert_cores(struct conversion *conversion)
{
    struct libbind_node *node = conversion->node;
    hwloc_obj_t first = hwloc_get_obj_by_type(conversion->topology, HWLOC_OBJ_PU, 0);

    if (!first)
        return fail(conversion->error, LIBBIND_ERROR_INVALID,
                    "the topology has no CPUs, or is not loaded");
    if (check_cpus(first, conversion->error) < 0)
        return -1;

    unsigned count = hwloc_get_nbobjs_by_depth(conversion->topology, first->depth);
    node->cpus = calloc(count, sizeof *node->cpus);
    node->cores = calloc(count, sizeof *node->cores);
    if (!node->cpus || !node->cores)
        return fail_memory(conversion->error);
    add_cpus(node, first);
    return 0;
}
