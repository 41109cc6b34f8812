#include "runtimes/devices/vendors.h"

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
            .filters = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", OPENCL_LIST},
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
