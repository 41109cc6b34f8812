#include "input/node/kfd.h"

#include <errno.h>

void kfd_read(struct kfd *kfd, struct sysfs *sysfs)
{
    for (unsigned i = 0; i < MAX_MEMORY_NODES + MAX_GPUS && kfd->count < MAX_GPUS; i++) {
        const char *table = sysfs_text(sysfs, KFD_TOPOLOGY "/nodes/%u/properties", i);

        if (!table && errno != EPERM && errno != EACCES)
            return;
        if (!table) {
            kfd->hidden++;
            continue;
        }

        unsigned simds = sysfs_parse_property(table, "simd_count");
        unsigned domain = sysfs_parse_property(table, "domain");
        unsigned location = sysfs_parse_property(table, "location_id");

        /* Entries without SIMD units are CPUs. Old kernels give no domain. */
        if (simds == 0 || simds == NONE)
            continue;
        kfd->render_minors[kfd->count] = sysfs_parse_property(table, "drm_render_minor");
        kfd->addresses[kfd->count++] = (domain == NONE ? 0 : (uint64_t)domain << 16) | location;
    }
}
