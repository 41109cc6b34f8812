/* libfabric's opx provider. From release 2.2 an endpoint can share: it takes the first context of
 * its key that has a slot free. */
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

#include <strings.h>

#define SHARING "FI_OPX_CONTEXT_SHARING"
#define WAYS "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"
#define KEY "FI_OPX_UUID"
#define UNIT "FI_OPX_HFI_SELECT"

static bool is_off(const char *value)
{
    return value && strcasecmp(value, "1") != 0 && strcasecmp(value, "on") != 0 &&
           strcasecmp(value, "true") != 0 && strcasecmp(value, "yes") != 0;
}

static void read_demand(const struct inputs *inputs, struct demand *demand)
{
    const struct libbind_step *step = inputs->step;
    long ways = user_number(step, WAYS, 0);

    /* The multiplexer serves only the psm2 provider. */
    demand->endpoints += inputs->policy->streams;
    runtimes_read_unit(step, UNIT, demand);
    if (ways >= 2 && ways <= MAX_WAYS)
        demand->ways = (unsigned)ways;
    else if (user_variable(step, WAYS))
        demand->obstacle = WAYS " is not from 2 to 8, which rules out sharing";
    if (is_off(user_variable(step, SHARING)))
        demand->obstacle = SHARING " is off, which rules out sharing";
    demand->key = user_setting(step, KEY);
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;

    if (!fabric_ways(fabric, FABRIC_OPX))
        return;
    if (fabric_unit(fabric, variables->task) != NONE)
        variables_offer(variables, UNIT, "%u", fabric_unit(fabric, variables->task));

    unsigned ways = fabric->supplies[fabric->tasks[variables->task].supply].ways;
    if (ways > 1) {
        variables_offer(variables, SHARING, "1");
        variables_offer(variables, WAYS, "%u", ways);
    }
    /* A node's processes can talk only under one key, and by default a job's steps have one. */
    if (plan->policy.share > 1)
        variables_offer(variables, KEY, "%s", fabric->key.digits);
}

static const char *const limits[] = {UNIT, SHARING, WAYS, NULL};

static const struct provider provider = {
    .name = "OPX",
    .word = FABRIC_OPX,
    .shares_by_endpoint = true,
    .safe_ways = MAX_WAYS,
    .unit_variable = UNIT,
    .limits = limits,
    .read_demand = read_demand,
};

const struct runtime opx_runtime = {.provider = &provider, .variables = write_variables};
