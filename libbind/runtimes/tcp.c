/* fabric=tcp, for libfabric. Open MPI's part is in openmpi.c. */
#include "plan/fabric/fabric.h"

#include <string.h>

bool tcp_is_overridden(const struct libbind_step *step)
{
    const char *provider = user_variable(step, "FI_PROVIDER");

    return provider && strncasecmp(provider, "tcp", strlen("tcp")) != 0;
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    (void)error;
    if (plan->policy.fabric == FABRIC_TCP && tcp_is_overridden(plan->step))
        note_warning(
            notes, "provider-kept",
            "FI_PROVIDER is already set, so fabric=tcp does not reach libfabric; unset it");
    return 0;
}

static void write_variables(const struct libbind_plan *plan, unsigned task,
                            struct variables *variables)
{
    (void)task;
    if (plan->policy.fabric == FABRIC_TCP)
        variables_offer(variables, "FI_PROVIDER", "tcp");
}

const struct runtime tcp_runtime = {.review = review, .variables = write_variables};
