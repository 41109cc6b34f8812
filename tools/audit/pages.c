/* Counts a task's pages on each NUMA node, from lines of /proc/PID/numa_maps such as:
 *
 *     7f5c4000 default anon=96 dirty=96 N0=32 N1=64 kernelpagesize_kB=4
 *
 * Pages of files and shared memory are left out: a library lies wherever it was first read. */
#include "audit.h"

#include "allocate.h"
#include "process.h"

#include <stdlib.h>
#include <string.h>

#define PAGE_SIZE_KEY " kernelpagesize_kB="

/* Memory that is spread over several nodes on purpose is mostly remote, and is no fault. */
static bool is_spread(const char *line)
{
    const char *policy = strstr(line, " interleave");
    return policy && strcspn(policy + 1, ",-") < strcspn(policy + 1, " ");
}

static void count_mapping(const struct machine *machine, struct task *task, const char *line)
{
    const char *size = strstr(line, PAGE_SIZE_KEY);
    if (!size || !strstr(line, " anon=") || (strstr(line, " file=") && !strstr(line, " huge ")))
        return;
    double page = strtod(size + strlen(PAGE_SIZE_KEY), NULL);
    bool spread = is_spread(line);
    for (const char *field = line; (field = strstr(field + 1, " N"));) {
        char *end;
        unsigned number = (unsigned)strtoul(field + strlen(" N"), &end, 10);
        hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(machine->topology, number);
        if (!node || *end != '=')
            continue;
        double kibibytes = strtod(end + 1, NULL) * page;
        task->kibibytes[node->logical_index] += kibibytes;
        if (!spread && !hwloc_bitmap_intersects(node->cpuset, task->work_cpus))
            task->remote_kibibytes += kibibytes;
    }
}

void pages_count(const struct machine *machine, struct task *task)
{
    task->kibibytes = allocate(machine->memory_count, sizeof *task->kibibytes);
    for (size_t i = 0; i < task->member_count; i++) {
        size_t length;
        char *maps = process_file(task->members[i]->pid, "numa_maps", &length);
        if (maps && (strstr(maps, "/libpsm2.so") || strstr(maps, "/libfabric.so")))
            task->has_fabric_library = true;
        for (char *rest = maps; rest;)
            count_mapping(machine, task, strsep(&rest, "\n"));
        free(maps);
    }
}
