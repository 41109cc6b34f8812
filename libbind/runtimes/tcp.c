/* fabric=tcp, for libfabric. Open MPI's part is in openmpi.c. */
#include "plan/fabric/fabric.h"

#include <string.h>

bool tcp_is_overridden(const struct libbind_step *step)
{
    const char *provider = user_variable(step, "FI_PROVIDER");

    return provider && strncasecmp(provider, "tcp", strlen("tcp")) != 0;
}

void tcp_check(struct libbind_plan *plan)
{
    if (plan->policy.fabric == FABRIC_TCP && tcp_is_overridden(plan->step))
        plan_note(plan, LIBBIND_NOTE_WARNING,
                  "FI_PROVIDER is already set, so fabric=tcp does not reach libfabric; unset it");
}

void tcp_variables(const struct libbind_plan *plan, struct variables *variables)
{
    if (plan->policy.fabric == FABRIC_TCP)
        variables_offer(variables, "FI_PROVIDER", "tcp");
}
