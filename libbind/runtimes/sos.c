/* Sandia OpenSHMEM. Each PE opens an endpoint and a transmit context. libfabric's psm2 provider
 * puts the two on one context only if the endpoint does not send, which since April 2025 it does
 * unless it is told otherwise. */
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (fabric_forbids_second_context(plan->fabric) &&
        plan->fabric->facts.providers.all >> FABRIC_PSM2 & 1)
        variables_offer(variables, "SHMEM_OFI_DISABLE_SINGLE_EP", "1");
}

const struct runtime sos_runtime = {.variables = write_variables};
