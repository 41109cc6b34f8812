/* A finished plan: what each stage decided. No stage sees it whole. */
#pragma once

#include "plan/devices/adapters.h"
#include "plan/memory.h"

struct libbind_plan {
    const struct libbind_node *node;
    const struct libbind_step *step;
    struct libbind_policy policy;

    struct step_gpus gpus;
    struct placement placement;
    struct memory_plan *memory;
    struct adapter_plan adapters;
    struct fabric_plan *fabric; /* NULL where no context is needed */
    struct notes notes;
};
