/* fabric=tcp, for libfabric. Open MPI's part is in openmpi.c. */
#include "fabric.h"

#include <string.h>

void tcp_check(struct libbind_plan *plan)
{
    if (plan->policy.fabric != FABRIC_TCP)
        return;

    const char *provider = user_variable(plan->step, "FI_PROVIDER");
    if (provider && strncasecmp(provider, "tcp", strlen("tcp")) != 0)
        plan_note(plan, LIBBIND_NOTE_WARNING,
                  "FI_PROVIDER is already set, so fabric=tcp does not reach libfabric; unset it");
}

void tcp_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (plan->policy.fabric == FABRIC_TCP)
        variables_offer(variables, "FI_PROVIDER", "tcp");
}
