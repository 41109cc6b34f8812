/* How many other steps have claimed each CPU and GPU. */
#pragma once

#include "base/span.h"

struct loads {
    unsigned short cpus[MAX_CPUS]; /* by OS number */
    unsigned short gpus[MAX_GPUS]; /* by gpu_claim_numbers() */
};
