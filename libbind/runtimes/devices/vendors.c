#include "runtimes/devices/vendors.h"

#include <string.h>

const struct vendor vendors[VENDOR_COUNT] = {
    [VENDOR_NVIDIA] =
        {
            .name = "NVIDIA",
            .list = "CUDA_VISIBLE_DEVICES",
            .nothing = "",
            .order = "CUDA_DEVICE_ORDER",
            .pci_order = "PCI_BUS_ID",
        },
    [VENDOR_AMD] =
        {
            .name = "AMD",
            .list = "ROCR_VISIBLE_DEVICES",
            .nothing = "",
            /* HIP reads the first two, and OpenCL the third. */
            .filters = {HIP_LIST, "CUDA_VISIBLE_DEVICES", OPENCL_LIST},
        },
    [VENDOR_INTEL] =
        {
            .name = "Intel",
            .list = "ZE_AFFINITY_MASK",
            /* An empty mask hides nothing; a number that no GPU has is passed over. */
            .nothing = "9999",
            .order = "ZE_ENABLE_PCI_ID_DEVICE_ORDER",
            .pci_order = "1",
        },
};

bool node_has_vendor(const struct libbind_node *node, enum gpu_vendor vendor)
{
    for (unsigned gpu = 0; gpu < node->gpu_count; gpu++) {
        if (node->gpus[gpu].vendor == vendor)
            return true;
    }
    return false;
}

bool step_has_vendor(const struct step_gpus *gpus, enum gpu_vendor vendor)
{
    for (unsigned i = 0; i < gpus->count; i++) {
        if (gpus->node->gpus[gpus->list[i]].vendor == vendor)
            return true;
    }
    return false;
}

bool intel_counts_cards(const char *hierarchy)
{
    return hierarchy && strcmp(hierarchy, INTEL_CARDS) == 0;
}
