/* The GPUs and fabric adapters that a task has open, and the CPUs beside each. */
#include "audit.h"

#include "allocate.h"
#include "process.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VERBS_CLASS "/sys/class/infiniband"

static bool matches(const char *pattern, const char *file)
{
    return fnmatch(pattern, file, FNM_EXTMATCH) == 0;
}

/* Partitions of one GPU may share a file. They are beside the same CPUs. */
static void identify_gpu(struct machine *machine, struct device *device)
{
    const struct libbind_node *node = machine_node(machine);
    const char *file;
    for (unsigned gpu = 0; (file = libbind_node_gpu(node, gpu, LIBBIND_GPU_FILE)); gpu++) {
        if (strcmp(file, device->file) != 0)
            continue;
        char *index = format_text("%u", gpu);
        char *cpus = need(libbind_node_cpus(node, LIBBIND_PART_GPU, index, NULL));
        hwloc_bitmap_list_sscanf(device->beside, cpus);
        device->name = need(strdup(libbind_node_gpu(node, gpu, LIBBIND_GPU_ADDRESS)));
        free(cpus);
        free(index);
        return;
    }
}

/* Adds the CPUs beside the adapter that has this directory in sysfs: all, if it does not say. */
static void add_cpus_beside(const struct machine *machine, const char *directory,
                            hwloc_bitmap_t cpus)
{
    char *number = read_line(directory, "device/numa_node");
    hwloc_obj_t near = number ? hwloc_get_numanode_obj_by_os_index(
                                    machine->topology, (unsigned)strtol(number, NULL, 10))
                              : NULL;
    hwloc_bitmap_or(cpus, cpus, (near ? near : hwloc_get_root_obj(machine->topology))->cpuset);
    free(number);
}

/* Slingshot's adapters list no ports. */
static bool is_working(const char *directory)
{
    glob_t ports = {0};
    char *pattern = format_text("%s/ports/*", directory);
    bool working = glob(pattern, 0, NULL, &ports) != 0;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        char *state = read_line(ports.gl_pathv[i], "state");
        working |= state && strstr(state, "ACTIVE");
        free(state);
    }
    globfree(&ports);
    free(pattern);
    return working;
}

/* Takes over `name`. The adapters that could serve instead have the same driver: their names differ
 * only in the number at the end. */
static void identify_adapter(const struct machine *machine, struct device *device,
                             const char *class, char *name)
{
    if (!name)
        return;
    device->kind = DEVICE_ADAPTER;
    device->name = name;
    char *directory = format_text("%s/%s", class, name);
    add_cpus_beside(machine, directory, device->beside);

    glob_t others = {0};
    int stem = (int)strlen(directory);
    while (strchr("0123456789", directory[stem - 1]))
        stem--;
    char *pattern = format_text("%.*s[0-9]*", stem, directory);
    glob(pattern, 0, NULL, &others);
    for (size_t i = 0; i < others.gl_pathc; i++)
        if (is_working(others.gl_pathv[i]))
            add_cpus_beside(machine, others.gl_pathv[i], device->alternative);
    globfree(&others);
    free(pattern);
    free(directory);
}

/* HFI_SYSFS_PATH names unit 0's directory. */
static char *omni_path_class(void)
{
    const char *path = getenv("HFI_SYSFS_PATH");
    const char *slash = path ? strrchr(path, '/') : NULL;
    return need(slash ? strndup(path, (size_t)(slash - path)) : strdup(VERBS_CLASS));
}

/* Leaves the device without a name if it is neither a GPU nor an adapter. */
static void identify(struct machine *machine, struct device *device)
{
    const char *base = basename(device->file);
    if (matches("/dev/@(nvidia|dri/renderD)+([0-9])", device->file)) {
        identify_gpu(machine, device);
    } else if (matches("/dev/infiniband/uverbs+([0-9])", device->file)) {
        char *directory = format_text(VERBS_CLASS "_verbs/%s", base);
        identify_adapter(machine, device, VERBS_CLASS, read_line(directory, "ibdev"));
        free(directory);
    } else if (matches("/dev/cxi+([0-9])", device->file)) {
        identify_adapter(machine, device, "/sys/class/cxi", need(strdup(base)));
    } else if (matches("/dev/hfi1_+([0-9])", device->file)) {
        char *class = omni_path_class();
        identify_adapter(machine, device, class, need(strdup(base)));
        free(class);
    }
}

static size_t find_device(struct audit *audit, const char *file)
{
    for (size_t i = 0; i < audit->device_count; i++)
        if (strcmp(audit->devices[i].file, file) == 0)
            return i;
    struct device *device = APPEND(audit->devices, audit->device_count);
    *device =
        (struct device){.file = need(strdup(file)), .beside = new_set(), .alternative = new_set()};
    identify(audit->machine, device);
    return audit->device_count - 1;
}

static void add_device(struct audit *audit, struct task *task, const char *file)
{
    size_t index = find_device(audit, file);
    const char *name = audit->devices[index].name;
    for (size_t i = 0; name && i < task->device_count; i++)
        if (strcmp(audit->devices[task->devices[i]].name, name) == 0)
            return;
    if (name)
        *APPEND(task->devices, task->device_count) = index;
}

/* Only the links are read. Following one could hang on a file system that is down. */
static void add_open_devices(struct audit *audit, struct task *task, pid_t pid)
{
    size_t count;
    char *directory = format_text("/proc/%d/fd", pid);
    int *descriptors = list_numbers(directory, &count);
    for (size_t i = 0; i < count; i++) {
        char file[PATH_MAX];
        char *link = format_text("%s/%d", directory, descriptors[i]);
        ssize_t length = readlink(link, file, sizeof file - 1);
        file[length < 0 ? 0 : length] = '\0';
        if (matches("/dev/*[0-9]", file) && !matches("/dev/@(shm|pts)/*", file))
            add_device(audit, task, file);
        free(link);
    }
    free(descriptors);
    free(directory);
}

void devices_find(struct audit *audit, struct task *task)
{
    for (size_t i = 0; i < task->member_count; i++)
        add_open_devices(audit, task, task->members[i]->pid);
}

void devices_free(struct audit *audit)
{
    for (size_t i = 0; i < audit->device_count; i++) {
        hwloc_bitmap_free(audit->devices[i].beside);
        hwloc_bitmap_free(audit->devices[i].alternative);
        free(audit->devices[i].name);
        free(audit->devices[i].file);
    }
    free(audit->devices);
}
