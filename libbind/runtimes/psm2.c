/* libpsm2, as reached through libfabric's psm2 provider or Open MPI's psm2 MTL. */
#include "plan/fabric/fabric.h"
#include "runtimes/runtimes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LIBFABRIC_KEY "FI_PSM2_UUID"
#define OPEN_MPI_KEY "OMPI_MCA_orte_precondition_transports"
#define UNIT "HFI_UNIT"
#define CAP "PSM2_MAX_CONTEXTS_PER_JOB"

enum {
    SAFE_WAYS = 4, /* Debian's libpsm2 crashes with more */
};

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
    const char *devices = user_setting(step, "PSM2_DEVICES");

    return !devices || strcasestr(devices, "hfi") || strcasestr(devices, "ipath") ||
           strcasestr(devices, "ips");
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

static const char *find_obstacle(const struct inputs *inputs, const struct demand *demand)
{
    const struct libbind_step *step = inputs->step;

    if (demand->endpoints > 1)
        return "tasks with several endpoints cannot share PSM2 contexts";
    if (user_switch(step, "PSM2_MULTI_EP") == 1)
        return "PSM2_MULTI_EP is on, which rules out sharing";
    if (user_switch(step, "PSM2_SHAREDCONTEXTS") == 0)
        return "PSM2_SHAREDCONTEXTS is off, which rules out sharing";
    if (demand->ranks_given && (user_number(step, "MPI_LOCALNRANKS", 0) != (long)step->tasks ||
                                demand->most_contexts || inputs->policy->share > 1))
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
static const char *open_mpi_key(const struct inputs *inputs)
{
    const char *key = user_setting(inputs->step, OPEN_MPI_KEY);

    return key && inputs->policy->share > 1 && is_slurms_key(inputs->step, key) ? NULL : key;
}

/* With the multiplexer's. */
static unsigned count_endpoints(const struct libbind_policy *policy)
{
    return most_of(policy->endpoints, 1) + (policy->streams > 0);
}

static void read_demand(const struct inputs *inputs, struct demand *demand)
{
    const struct libbind_step *step = inputs->step;

    /* libfabric turns PSM2_MULTI_EP on only where it is unset. */
    if (user_variable(step, "PSM2_MULTI_EP") && user_switch(step, "PSM2_MULTI_EP") != 1)
        demand->endpoints = 1;
    else
        demand->endpoints = count_endpoints(inputs->policy);
    if (!uses_units(step))
        demand->endpoints = 0;
    if (user_number(step, "PSM2_MULTIRAIL", 0) != 0)
        read_rails(step, demand);
    else
        runtimes_read_unit(step, UNIT, demand);
    demand->ways = user_count(step, "PSM2_RANKS_PER_CONTEXT", MAX_WAYS);
    demand->most_contexts = user_count(step, CAP, MAX_CPUS);
    demand->ranks_given = !step->launcher_ranks && (user_variable(step, "MPI_LOCALRANKID") ||
                                                    user_variable(step, "MPI_LOCALNRANKS"));
    demand->obstacle = find_obstacle(inputs, demand);
    demand->key = user_setting(step, LIBFABRIC_KEY);
    if (!demand->key)
        demand->key = open_mpi_key(inputs);
    /* libfabric's name server listens on a port made from the key, so separate steps find each
     * other only under one key. A step that did not declare keeps its key unless it shares, and
     * on several nodes keeps it always, as one node cannot tell whether another shares. */
    demand->wants_key = policy_declares(inputs->policy) || step->nodes == 1;
}

static int review(const struct libbind_plan *plan, struct notes *notes,
                  struct libbind_error **error)
{
    unsigned endpoints = count_endpoints(&plan->policy);
    unsigned ways = fabric_ways(plan->fabric, FABRIC_PSM2);

    (void)error;
    if (fabric_tells(plan->fabric, FABRIC_PSM2) && !uses_units(plan->step))
        note_reason(notes, "contexts", "PSM2_DEVICES leaves out hfi, so no context is needed");
    if (ways && endpoints > plan->fabric->demand.endpoints)
        note_warning(notes, "contexts",
                     "PSM2_MULTI_EP is off, which allows a task one endpoint, not %u; unset it",
                     endpoints);
    if (ways && user_variable(plan->step, "HFI_FORCE_CPUAFFINITY"))
        note_reason(notes, "contexts",
                    "HFI_FORCE_CPUAFFINITY is set, so PSM2 will pin each task again");
    if (ways > SAFE_WAYS)
        note_warning(
            notes, "contexts",
            "contexts are shared %u ways, and some builds of libpsm2, Debian's among them, "
            "crash above %d",
            ways, SAFE_WAYS);
    return 0;
}

static void key_variables(const struct libbind_plan *plan, struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;
    const char *digits = fabric->key.digits;

    if (plan->policy.share > 1 && !open_mpi_key(&fabric->in))
        variables_replace(variables, OPEN_MPI_KEY, "%016" PRIx64 "-%016" PRIx64,
                          fabric->key.words[0], fabric->key.words[1]);
    if (!fabric->demand.key)
        variables_offer(variables, LIBFABRIC_KEY, "%.8s-%.4s-%.4s-%.4s-%s", digits, digits + 8,
                        digits + 12, digits + 16, digits + 20);
}

static void sharing_variables(const struct libbind_plan *plan, struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;
    const struct fabric_task *own = &fabric->tasks[variables->task];
    const struct supply *supply = &fabric->supplies[own->supply];

    if (fabric->ways > 1) {
        variables_offer(variables, "PSM2_MULTI_EP", "0");
        /* Turning that off also makes libfabric connect at fi_av_insert(), which crashes an SST
         * writer whose reader, on the same node, has met its context before. */
        variables_offer(variables, "FI_PSM2_LAZY_CONN", "1");
        variables_offer(variables, CAP, "%u", supply->numbers);
        /* Hydra's ranks count along the node, and PSM2 needs them counted for each unit. */
        if (!fabric->demand.ranks_given) {
            variables_replace(variables, "MPI_LOCALRANKID", "%u", own->rank);
            variables_replace(variables, "MPI_LOCALNRANKS", "%u", own->ranks);
        }
    } else if (plan->placement.task_count > supply->contexts && !fabric->demand.any_unit &&
               !fabric->demand.ways && !fabric->demand.most_contexts) {
        /* Open MPI would have PSM2 weigh all the node's ranks against this one unit. */
        variables_offer(variables, "PSM2_SHAREDCONTEXTS", "0");
    }
}

static void write_variables(const struct libbind_plan *plan, struct variables *variables)
{
    const struct fabric_plan *fabric = plan->fabric;

    if (!fabric_tells(fabric, FABRIC_PSM2))
        return;
    if (fabric->tasks && fabric_unit(fabric, variables->task) != NONE)
        variables_offer(variables, UNIT, "%u", fabric_unit(fabric, variables->task));
    if (count_endpoints(&plan->policy) > 1)
        variables_offer(variables, "PSM2_MULTI_EP", "1");
    /* Open MPI would leave out hfi where all its ranks are on one node. The other endpoints would
     * then reach no other node, and take over the shared memory of its own. */
    if (fabric->demand.endpoints > 1)
        variables_offer(variables, "PSM2_DEVICES", "self,shm,hfi");
    if (!fabric->tasks)
        return;
    variables_offer(variables, "HFI_NO_CPUAFFINITY", "1");
    sharing_variables(plan, variables);
    if (*fabric->key.digits && (fabric->declared || fabric->ways > 1))
        key_variables(plan, variables);
}

static const char *const limits[] = {
    UNIT,
    "PSM2_MULTIRAIL",
    "PSM2_MULTI_EP",
    "PSM2_SHAREDCONTEXTS",
    "PSM2_RANKS_PER_CONTEXT",
    CAP,
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
    NULL,
};

static const struct provider provider = {
    .name = "PSM2",
    .word = FABRIC_PSM2,
    .bypasses_libfabric = true,
    .safe_ways = SAFE_WAYS,
    .unit_variable = UNIT,
    .cap_variable = CAP,
    .limits = limits,
    .read_demand = read_demand,
};

const struct runtime psm2_runtime = {
    .provider = &provider,
    .review = review,
    .variables = write_variables,
};
