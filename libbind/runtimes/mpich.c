/* MPICH's ch4:ofi. Release 3.3 opens a transmit context for one-sided windows beside each rank's
 * endpoint, which costs a second context. Later releases do so only on request. */
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (fabric_forbids_second_context(plan->fabric))
        variables_offer(variables, "MPIR_CVAR_CH4_OFI_ENABLE_SHARED_CONTEXTS", "0");
}

const struct runtime mpich_runtime = {.variables = write_variables};
