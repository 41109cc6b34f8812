/* Plans a step round a ledger's claims, and records its own. */
#include "launch/planner.h"
