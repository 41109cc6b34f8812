/* libfabric's opx provider. From release 2.2 an endpoint can share: it takes the first group of its
 * key that has a slot free. */
#include "plan/fabric/fabric.h"

#include <string.h>
#include <strings.h>

#define SHARING "FI_OPX_CONTEXT_SHARING"
#define GROUP_SIZE "FI_OPX_ENDPOINTS_PER_HFI_CONTEXT"
#define KEY "FI_OPX_UUID"
#define UNIT "FI_OPX_HFI_SELECT"

static bool is_off(const char *value)
{
    static const char *const words[] = {"1", "on", "true", "yes"};

    for (size_t i = 0; value && i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return false;
    return value != NULL;
}

static void read_demand(const struct libbind_plan *plan, struct fabric_plan *fabric)
{
    const struct libbind_step *step = plan->step;
    struct demand *demand = &fabric->demand;
    long unit = user_number(step, UNIT, -1);
    long size = user_number(step, GROUP_SIZE, 0);

    /* The multiplexer serves only the psm2 provider. */
    demand->endpoints += plan->policy.streams;
    if (unit >= 0)
        demand->unit = unit < MAX_CPUS ? (unsigned)unit : MAX_CPUS;
    else if (user_variable(step, UNIT))
        demand->any_unit = true;
    if (size >= 2 && size <= MAX_GROUP_SIZE)
        demand->group_size = (unsigned)size;
    else if (user_variable(step, GROUP_SIZE))
        demand->obstacle = GROUP_SIZE " is not from 2 to 8, which rules out sharing";
    if (is_off(user_variable(step, SHARING)))
        demand->obstacle = SHARING " is off, which rules out sharing";
    demand->key = user_setting(step, KEY);
    /* Only processes with one key can talk, and by default a job's steps have one. */
    key_choose(plan, false);
}

static void opx_variables(const struct libbind_plan *plan, unsigned task,
                          struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;
    struct text key = {0};

    if (!fabric->seats)
        return;

    unsigned size = fabric->supplies[fabric->seats[task].supply].size;
    if (size > 1) {
        variables_offer(variables, SHARING, "1");
        variables_offer(variables, GROUP_SIZE, "%u", size);
    }
    if (!fabric->has_key)
        return;
    text_add_key_bytes(&key, fabric->key, 0, sizeof fabric->key);
    if (key.failed)
        variables_fail(variables);
    variables_offer(variables, KEY, "%s", text_string(&key));
    text_clear(&key);
}

static const char *const limits[] = {UNIT, SHARING, GROUP_SIZE, NULL};

const struct fabric_runtime opx_runtime = {
    .name = "OPX",
    .unit_variable = UNIT,
    .limits = limits,
    .shares_by_endpoint = true,
    .read_demand = read_demand,
    .variables = opx_variables,
};
