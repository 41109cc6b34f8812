/* Finds a GPU's device files and UUID, by which launchers and users name it. */
#include "input/node/convert.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

/* Returns what follows `label` in the driver's table of "Label: \t value" lines, or NULL. */
static const char *value_after(const char *table, const char *label)
{
    const char *line = table ? strstr(table, label) : NULL;

    return line ? line + strlen(label) + strspn(line + strlen(label), " \t") : NULL;
}

/* The driver prints "GPU-????????-..." for a card that it has not yet started. */
static void set_nvidia_uuid(struct gpu *gpu, const char *text)
{
    size_t length = text ? strspn(text, "GPU-" HEX_DIGITS) : 0;

    if (length && length < sizeof gpu->uuid && strchr("\n", text[length]))
        snprintf(gpu->uuid, sizeof gpu->uuid, "%.*s", (int)length, text);
}

/* ROCr writes a card's 64-bit id in full. A card that has none reports 0. */
static void set_amd_uuid(struct gpu *gpu, const char *text)
{
    unsigned long long id = text ? strtoull(text, NULL, 16) : 0;

    if (id)
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%016llx", id);
}

static void take_drm_file(const char *name, void *data)
{
    struct gpu *gpu = data;
    unsigned render = sysfs_parse_name(name, "renderD");
    unsigned card = sysfs_parse_name(name, "card");

    if (render != NONE)
        snprintf(gpu->file, sizeof gpu->file, "/dev/dri/renderD%u", render);
    if (card != NONE)
        snprintf(gpu->display_file, sizeof gpu->display_file, "/dev/dri/card%u", card);
}

/* A topology file has UUIDs if it was saved with the vendor's library at hand. */
static void ask_hwloc(struct gpu *gpu, hwloc_obj_t device)
{
    unsigned partition = 0;

    for (hwloc_obj_t entry = device->io_first_child; entry; entry = entry->next_sibling) {
        const char *amd = hwloc_obj_get_info_by_name(entry, "AMDUUID");

        set_nvidia_uuid(gpu, hwloc_obj_get_info_by_name(entry, "NVIDIAUUID"));
        if (amd && (gpu->partition == NONE || gpu->partition == partition++))
            set_amd_uuid(gpu, amd);
    }
}

static void ask_nvidia_driver(struct gpu *gpu, struct sysfs *sysfs)
{
    const char *table = sysfs_text(sysfs, NVIDIA_GPUS "/%s/information", gpu->slot.address);
    unsigned minor = sysfs_parse_number(value_after(table, "Device Minor:"));

    set_nvidia_uuid(gpu, value_after(table, "GPU UUID:"));
    if (minor != NONE)
        snprintf(gpu->file, sizeof gpu->file, "/dev/nvidia%u", minor);
}

void identify_gpu(struct gpu *gpu, hwloc_obj_t device, struct sysfs *sysfs, unsigned render_minor)
{
    ask_hwloc(gpu, device);
    if (!sysfs)
        return;
    if (gpu->vendor == VENDOR_NVIDIA) {
        ask_nvidia_driver(gpu, sysfs);
    } else if (gpu->partition == NONE) {
        sysfs_list(sysfs, take_drm_file, gpu, "/sys/bus/pci/devices/%s/drm", gpu->slot.address);
        set_amd_uuid(gpu,
                     sysfs_text(sysfs, "/sys/bus/pci/devices/%s/unique_id", gpu->slot.address));
    } else if (render_minor != NONE) {
        snprintf(gpu->file, sizeof gpu->file, "/dev/dri/renderD%u", render_minor);
    }
}
