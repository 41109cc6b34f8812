/* libpsm2, as reached through libfabric's psm2 provider or Open MPI's psm2 MTL. */
#include "plan/fabric/fabric.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LIBFABRIC_KEY "FI_PSM2_UUID"
#define OPEN_MPI_KEY "OMPI_MCA_orte_precondition_transports"

/* Returns 1, 0, or -1 where libpsm2 would use its default. */
static int user_switch(const struct libbind_step *step, const char *name)
{
    const char *value = user_setting(step, name);

    if (value && strchr("YyNn", *value))
        return *value == 'Y' || *value == 'y';
    if (user_number(step, name, 0) != user_number(step, name, 1))
        return -1;
    return user_number(step, name, 0) != 0;
}

/* libpsm2 raises these numbers to 1. Returns 0 where there is none. */
static unsigned user_count(const struct libbind_step *step, const char *name, unsigned most)
{
    if (user_number(step, name, 0) != user_number(step, name, 1))
        return 0;

    long number = user_number(step, name, 0);
    return number < 1 ? 1 : (number > (long)most ? most : (unsigned)number);
}

static bool uses_units(const struct libbind_step *step)
{
    static const char *const names[] = {"hfi", "ipath", "ips"};
    const char *devices = user_setting(step, "PSM2_DEVICES");

    for (size_t i = 0; devices && i < COUNT_OF(names); i++)
        if (strcasestr(devices, names[i]))
            return true;
    return !devices;
}

/* The map is UNIT:PORT,... PSM2_MULTIRAIL=2 takes only the units beside the CPU that a task is on
 * at the time, so it is counted on all. */
static void read_rails(const struct libbind_step *step, struct demand *demand)
{
    const char *map = user_setting(step, "PSM2_MULTIRAIL_MAP");

    demand->multirail = demand->any_unit = true;
    for (const char *rail = map; rail; rail = strchr(rail, ',')) {
        rail += *rail == ',';
        unsigned long unit = strtoul(rail, NULL, 10);
        if (isdigit((unsigned char)*rail) && unit < MAX_CPUS)
            set_add(&demand->rails, (unsigned)unit);
    }
}

static void read_units(const struct libbind_step *step, struct demand *demand)
{
    long unit = user_number(step, "HFI_UNIT", -1);

    if (user_number(step, "PSM2_MULTIRAIL", 0) != 0)
        read_rails(step, demand);
    else if (unit >= 0)
        demand->unit = unit < MAX_CPUS ? (unsigned)unit : MAX_CPUS;
    else if (user_variable(step, "HFI_UNIT"))
        demand->any_unit = true;
}

static const char *find_obstacle(const struct libbind_plan *plan, const struct demand *demand)
{
    const struct libbind_step *step = plan->step;

    if (demand->endpoints > 1)
        return "tasks with several endpoints cannot share PSM2 contexts";
    if (user_switch(step, "PSM2_MULTI_EP") == 1)
        return "PSM2_MULTI_EP is on, which rules out sharing";
    if (user_switch(step, "PSM2_SHAREDCONTEXTS") == 0)
        return "PSM2_SHAREDCONTEXTS is off, which rules out sharing";
    if (demand->ranks_given &&
        (user_number(step, "MPI_LOCALNRANKS", 0) != (long)plan->placement.task_count ||
         demand->most_groups || plan->policy.share > 1))
        return "MPI_LOCALRANKID or MPI_LOCALNRANKS is already set, and sharing needs other values";
    return demand->obstacle;
}

/* Where the variable is unset, newer releases of Slurm's PMIx plugin put there the job's and the
 * step's numbers, twice. That is no choice of the user's. */
static bool is_slurms_key(const struct libbind_step *step, const char *key)
{
    const char *job = step_variable(step, "SLURM_JOB_ID");
    char *end;
    unsigned long long first = strtoull(key, &end, 16);

    return job && *end == '-' && strtoull(end + 1, NULL, 16) == first &&
           first >> 32 == strtoull(job, NULL, 10);
}

/* Returns the key that Open MPI is to keep, if any. One made for this step alone would keep it from
 * sharing with others. */
static const char *open_mpi_key(const struct libbind_plan *plan)
{
    const char *key = user_setting(plan->step, OPEN_MPI_KEY);

    return key && plan->policy.share > 1 && is_slurms_key(plan->step, key) ? NULL : key;
}

/* With the multiplexer's. */
static unsigned count_endpoints(const struct libbind_policy *policy)
{
    return most_of(policy->endpoints, 1) + (policy->streams > 0);
}

static void read_demand(const struct libbind_plan *plan, struct fabric_plan *fabric)
{
    const struct libbind_step *step = plan->step;
    struct demand *demand = &fabric->demand;

    /* libfabric turns PSM2_MULTI_EP on only where it is unset. */
    if (user_variable(step, "PSM2_MULTI_EP") && user_switch(step, "PSM2_MULTI_EP") != 1)
        demand->endpoints = 1;
    else
        demand->endpoints = count_endpoints(&plan->policy);
    if (!uses_units(step))
        demand->endpoints = 0;
    read_units(step, demand);
    demand->group_size = user_count(step, "PSM2_RANKS_PER_CONTEXT", MAX_GROUP_SIZE);
    demand->most_groups = user_count(step, "PSM2_MAX_CONTEXTS_PER_JOB", MAX_CPUS);
    demand->ranks_given =
        user_variable(step, "MPI_LOCALRANKID") || user_variable(step, "MPI_LOCALNRANKS");
    demand->obstacle = find_obstacle(plan, demand);
    demand->key = user_setting(step, LIBFABRIC_KEY);
    if (!demand->key)
        demand->key = open_mpi_key(plan);
    /* libfabric's name server listens on a port made from the key, so separate steps find each
     * other only under one key. A step that did not declare keeps its key unless it shares, and
     * on several nodes keeps it always, as one node cannot tell whether another shares. */
    key_choose(plan, fabric->declared || step->nodes == 1);
}

void psm2_check(struct libbind_plan *plan)
{
    if (count_endpoints(&plan->policy) > plan->fabric->demand.endpoints)
        note_warning(&plan->notes, "contexts",
                     "PSM2_MULTI_EP is off, which allows a task one endpoint, not %u; unset it",
                     count_endpoints(&plan->policy));
    if (user_variable(plan->step, "HFI_FORCE_CPUAFFINITY"))
        note_reason(&plan->notes, "contexts",
                    "HFI_FORCE_CPUAFFINITY is set, so PSM2 will pin each task again");
}

static void key_variables(const struct libbind_plan *plan, struct variables *variables)
{
    static const unsigned dashes[] = {0, 4, 6, 8, 10, 16};
    const struct fabric_plan *fabric = plan->fabric;
    struct text uuid = {0};

    if (plan->policy.share > 1 && !open_mpi_key(plan))
        variables_replace(variables, OPEN_MPI_KEY, "%016" PRIx64 "-%016" PRIx64,
                          fabric->key.words[0], fabric->key.words[1]);
    if (fabric->demand.key)
        return;
    for (size_t i = 1; i < COUNT_OF(dashes); i++) {
        text_add(&uuid, "%s", i > 1 ? "-" : "");
        text_add_key_bytes(&uuid, fabric->key, dashes[i - 1], dashes[i]);
    }
    if (uuid.failed)
        variables_fail(variables);
    variables_offer(variables, LIBFABRIC_KEY, "%s", text_string(&uuid));
    text_clear(&uuid);
}

static void sharing_variables(const struct libbind_plan *plan, unsigned task,
                              struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;
    const struct seat *seat = &fabric->seats[task];
    const struct supply *supply = &fabric->supplies[seat->supply];

    if (fabric->size > 1) {
        variables_offer(variables, "PSM2_MULTI_EP", "0");
        /* Turning that off also makes libfabric connect at fi_av_insert(), which crashes an SST
         * writer whose reader, on the same node, has met its context before. */
        variables_offer(variables, "FI_PSM2_LAZY_CONN", "1");
        variables_offer(variables, "PSM2_MAX_CONTEXTS_PER_JOB", "%u", supply->modulus);
        variables_offer(variables, "MPI_LOCALRANKID", "%u", seat->rank);
        variables_offer(variables, "MPI_LOCALNRANKS", "%u", seat->ranks);
    } else if (plan->placement.task_count > supply->contexts && !fabric->demand.any_unit &&
               !fabric->demand.group_size && !fabric->demand.most_groups) {
        /* Open MPI would have PSM2 weigh all the node's ranks against this one unit. */
        variables_offer(variables, "PSM2_SHAREDCONTEXTS", "0");
    }
}

static void psm2_variables(const struct libbind_plan *plan, unsigned task,
                           struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;

    if (count_endpoints(&plan->policy) > 1)
        variables_offer(variables, "PSM2_MULTI_EP", "1");
    if (!fabric->seats)
        return;
    /* Open MPI would leave out hfi where all its ranks are on one node. The other endpoints would
     * then reach no other node, and take over the shared memory of its own. */
    if (fabric->demand.endpoints > 1)
        variables_offer(variables, "PSM2_DEVICES", "self,shm,hfi");
    variables_offer(variables, "HFI_NO_CPUAFFINITY", "1");
    sharing_variables(plan, task, variables);
    if (fabric->has_key && (fabric->declared || fabric->size > 1))
        key_variables(plan, variables);
}

static const char *const limits[] = {
    "HFI_UNIT",
    "PSM2_MULTIRAIL",
    "PSM2_MULTI_EP",
    "PSM2_SHAREDCONTEXTS",
    "PSM2_RANKS_PER_CONTEXT",
    "PSM2_MAX_CONTEXTS_PER_JOB",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
    NULL,
};

const struct fabric_runtime psm2_runtime = {
    .name = "PSM2",
    .unit_variable = "HFI_UNIT",
    .limits = limits,
    .read_demand = read_demand,
    .variables = psm2_variables,
};
