#include "input/node/cache.h"

#include "base/hash.h"
#include "base/strings.h"
#include "input/node/kfd.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

/* The stamp is a sum of hashes, so the order in which facts are met does not matter. */
static void add_name(const char *name, void *stamp)
{
    *(uint64_t *)stamp += hash_string(HASH_64, name).value;
}

static void add_fact(const char *name, const void *value, size_t size, uint64_t *stamp)
{
    *stamp += hash_bytes(hash_string(HASH_64, name), value, size).value;
}

static void add_file_identity(const char *path, uint64_t *stamp)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return;

    const uint64_t identity[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size,
                                 (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
    add_fact("file", identity, sizeof identity, stamp);
}

/* hwloc tells only its interface's version, which many releases share. Its file tells the rest. */
static int add_hwloc_file(struct dl_phdr_info *library, size_t size, void *stamp)
{
    (void)size;
    if (!strstr(library->dlpi_name, "libhwloc."))
        return 0;
    add_file_identity(library->dlpi_name, stamp);
    return 1;
}

static uint64_t stamp_of_software(const struct source *source)
{
    uint64_t stamp = hwloc_get_api_version();

    add_name(LIBBIND_VERSION, &stamp);
    dl_iterate_phdr(add_hwloc_file, &stamp);
    for (char **variable = environ; variable && *variable; variable++)
        if (after_start(*variable, "HWLOC_"))
            add_name(*variable, &stamp);
    if (source->xml)
        add_file_identity(source->xml, &stamp);
    return stamp;
}

int cache_stamp(const struct source *source, uint64_t *stamp, struct libbind_error **error)
{
    static const char *const files[] = {
        "/proc/sys/kernel/random/boot_id", "/sys/devices/system/cpu/online",
        "/sys/devices/system/node/online", "/sys/devices/system/node/has_memory",
        (KFD_TOPOLOGY "/generation_id"), /* counts every repartitioning */
    };
    static const char *const directories[] = {"/sys/bus/pci/devices", "/sys/class/infiniband",
                                              "/sys/class/drm", NVIDIA_GPUS};
    struct sysfs sysfs = {.root = source->root};

    *stamp = stamp_of_software(source);
    if (!source->root)
        return 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *text = sysfs_text(&sysfs, "%s", files[i]);

        add_fact(files[i], text, text ? strlen(text) : 0, stamp);
    }
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        uint64_t names = 0;

        sysfs_list(&sysfs, add_name, &names, "%s", directories[i]);
        add_fact(directories[i], &names, sizeof names, stamp);
    }
    return sysfs_check(&sysfs, error);
}
