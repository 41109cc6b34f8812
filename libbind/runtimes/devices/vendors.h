/* How each GPU vendor's runtime is told which GPUs to use. */
#pragma once

#include "plan/step-gpus.h"

enum {
    MAX_FILTERS = 3
};

struct vendor {
    const char *name;
    const char *list;    /* the variable that lists the visible GPUs */
    const char *nothing; /* its value that hides them all */

    /* Variables that choose again among the GPUs that `list` leaves, counting those from 0. The
     * first that is set holds. */
    const char *filters[MAX_FILTERS];

    /* The setting that makes the runtime count in PCI order, if it has one. */
    const char *order;
    const char *pci_order;
};

extern const struct vendor vendors[VENDOR_COUNT];

bool node_has_vendor(const struct libbind_node *node, enum gpu_vendor vendor);
bool step_has_vendor(const struct step_gpus *gpus, enum gpu_vendor vendor);

#define HIP_LIST "HIP_VISIBLE_DEVICES"
#define OPENCL_LIST "GPU_DEVICE_ORDINAL"

/* Whether Level Zero counts tiles ("FLAT", its default, and "COMBINED") or cards ("COMPOSITE"). */
#define INTEL_HIERARCHY "ZE_FLAT_DEVICE_HIERARCHY"
#define INTEL_CARDS "COMPOSITE"
#define INTEL_TILES "FLAT"

/* `hierarchy` is that variable's value, or NULL. */
bool intel_counts_cards(const char *hierarchy);
