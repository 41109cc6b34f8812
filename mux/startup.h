/* What the multiplexer does as it is loaded, which under streams=auto is into every program. */
#pragma once

#include <stdbool.h>

/* Under streams=auto. Nobody has said what the program does with its endpoints, so only SST's are
 * multiplexed: another might need a feature that we refuse. */
extern bool loaded_in_case;
