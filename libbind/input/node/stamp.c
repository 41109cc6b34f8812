#include "input/node/cache.h"

#include "input/node/hash.h"
#include "input/node/kfd.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return string ? hash_bytes(hash, string, strlen(string)) : hash_word(hash, 0);
}

/* Summed, so that the order of the names does not matter. */
static void add_name(const char *name, void *sum)
{
    *(uint64_t *)sum += hash_string(0, name);
}

static uint64_t hash_identity(uint64_t hash, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return hash_word(hash, 0);

    const uint64_t identity[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size,
                                 (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
    return hash_bytes(hash, identity, sizeof identity);
}

/* hwloc tells only its interface's version, which many releases share. Its file tells the rest. */
static int hash_library(struct dl_phdr_info *library, size_t size, void *hash)
{
    (void)size;
    if (!strstr(library->dlpi_name, "libhwloc."))
        return 0;
    *(uint64_t *)hash = hash_identity(*(uint64_t *)hash, library->dlpi_name);
    return 1;
}

static uint64_t hash_software(const struct source *source)
{
    uint64_t hash = hash_string(hwloc_get_api_version(), LIBBIND_VERSION);
    uint64_t variables = 0;

    dl_iterate_phdr(hash_library, &hash);
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, "HWLOC_", strlen("HWLOC_")) == 0)
            add_name(*variable, &variables);
    hash = hash_word(hash, variables);
    return source->xml ? hash_identity(hash, source->xml) : hash;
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

    *stamp = hash_software(source);
    if (!source->root)
        return 0;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        *stamp = hash_string(*stamp, sysfs_text(&sysfs, "%s", files[i]));
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        uint64_t names = 0;

        sysfs_list(&sysfs, add_name, &names, "%s", directories[i]);
        *stamp = hash_word(*stamp, names);
    }
    return sysfs_check(&sysfs, error);
}
