/* AMD's compute driver lists each GPU, or each partition of one, in the order that ROCr uses. */
#pragma once

#include "base/span.h"
#include "input/node/sysfs.h"

#include <stdint.h>

#define KFD_TOPOLOGY "/sys/class/kfd/kfd/topology"

struct kfd {
    uint64_t addresses[MAX_GPUS];     /* as pci_order() gives them */
    unsigned render_minors[MAX_GPUS]; /* N of /dev/dri/renderDN, or NONE */
    unsigned count;
    unsigned hidden; /* further GPUs, which the caller's device cgroup does not let it read */
};

void kfd_read(struct kfd *kfd, struct sysfs *sysfs);
