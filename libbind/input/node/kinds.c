/* Tells performance cores from efficiency cores. hwloc makes a kind for every difference that it
 * sees, such as a capacity of 1017 beside one of 1024, so its kinds are merged. */
#include "input/node/convert.h"

#include "base/error.h"
#include "base/set.h"

#include <string.h>

#if HWLOC_API_VERSION >= 0x20400

/* The favoured cores of one type reach a few percent more than the rest. */
enum {
    PERFORMANCE_PERCENT = 90
};

/* Ways to compare kinds, the most telling first. */
enum measure {
    BY_CORE_TYPE,
    BY_FREQUENCY,
    BY_CAPACITY,
    BY_RANK,
    MEASURE_COUNT,
};

/* Returns a kind's speed by one measure, or NONE. */
static unsigned speed_of(hwloc_topology_t topology, unsigned kind, enum measure measure)
{
    static const char *const names[] = {"CoreType", "FrequencyMaxMHz", "LinuxCapacity"};
    struct hwloc_info_s *infos;
    unsigned count;
    int rank;

    if (hwloc_cpukinds_get_info(topology, kind, NULL, &rank, &count, &infos, 0) < 0)
        return NONE;
    if (measure == BY_RANK)
        return rank < 0 ? NONE : (unsigned)rank;
    for (unsigned i = 0; i < count; i++) {
        if (strcmp(infos[i].name, names[measure]) != 0)
            continue;
        if (measure != BY_CORE_TYPE)
            return sysfs_parse_number(infos[i].value);
        return strcmp(infos[i].value, "IntelAtom") != 0 &&
               strcmp(infos[i].value, "IntelLowPower") != 0;
    }
    return NONE;
}

/* Returns the greatest speed, or NONE unless every kind has one. */
static unsigned top_speed(hwloc_topology_t topology, unsigned kinds, enum measure measure)
{
    unsigned top = 0;

    for (unsigned kind = 0; kind < kinds; kind++)
        top = most_of(top, speed_of(topology, kind, measure));
    return top;
}

static int find_slow_kinds(struct conversion *conversion, struct set *slow)
{
    hwloc_topology_t topology = conversion->topology;
    int kinds = hwloc_cpukinds_get_nr(topology, 0);
    enum measure measure = BY_CORE_TYPE;
    unsigned top = NONE;

    if (kinds < 2)
        return 0;
    while (measure < MEASURE_COUNT && (top = top_speed(topology, (unsigned)kinds, measure)) == NONE)
        measure++;
    if (top == NONE)
        return 0;

    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return fail_memory(conversion->error);
    for (unsigned kind = 0; kind < (unsigned)kinds; kind++) {
        if (100ULL * speed_of(topology, kind, measure) >= (uint64_t)top * PERFORMANCE_PERCENT)
            continue;
        hwloc_cpukinds_get_info(topology, kind, cpus, NULL, NULL, NULL, 0);
        for (unsigned i = 0; i < COUNT_OF(slow->words); i++)
            slow->words[i] |= hwloc_bitmap_to_ith_ulong(cpus, i);
    }
    hwloc_bitmap_free(cpus);
    return 0;
}

#else

/* hwloc has kinds from 2.4. */
static int find_slow_kinds(struct conversion *conversion, struct set *slow)
{
    (void)conversion;
    (void)slow;
    return 0;
}

#endif

/* hwloc learns Intel's core types only by running on each core. The kernel lists them too. */
static bool find_atoms(struct sysfs *sysfs, struct set *slow)
{
    const char *list = sysfs ? sysfs_text(sysfs, "/sys/devices/cpu_atom/cpus") : NULL;

    return list && set_parse(slow, list, MAX_CPUS, "cpu_atom", NULL) == 0;
}

int convert_kinds(struct conversion *conversion)
{
    struct libbind_node *node = conversion->node;
    struct set slow = {0};
    bool hybrid = false;

    if (!find_atoms(conversion->sysfs, &slow) && find_slow_kinds(conversion, &slow) < 0)
        return -1;
    for (unsigned i = 0; i < node->cpu_count; i++)
        hybrid |= !set_has(&slow, node->cpus[i].os);
    for (unsigned i = 0; hybrid && i < node->cpu_count; i++)
        if (set_has(&slow, node->cpus[i].os))
            node->cores[node->cpus[i].core].kind = CORE_EFFICIENCY;
    return 0;
}
