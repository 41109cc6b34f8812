/* Chooses the NUMA nodes that serve each core. */
#include "plan/memory.h"

#include "base/error.h"

#include <stdlib.h>

/* The nodes that serve a core are all the wanted ones that are local to the same cores as `first`:
 * a ring through memory_plan.twins. */
struct service {
    unsigned first; /* an index of the node's memories, or NONE */
    bool local;
};

struct memory_plan {
    enum mem policy;
    struct service *services; /* for each of the node's cores */
    unsigned *twins;          /* for each of its memories, the next in the ring; NONE if unwanted */
    struct set step_nodes;    /* what mem=interleave spreads over */
};

static bool is_allowed(const struct libbind_plan *plan, const struct memory *memory)
{
    return (!plan->step->has_memory || set_has(&plan->step->memory, memory->os)) &&
           (!policy_gives(&plan->policy, WORD_NUMA) || set_has(&plan->policy.numa, memory->os));
}

/* Links the allowed nodes of one kind into rings, and returns how many there are. */
static unsigned want(const struct libbind_plan *plan, enum memory_kind kind)
{
    const struct libbind_node *node = plan->node;
    unsigned *twins = plan->memory->twins;
    unsigned wanted = 0;

    for (unsigned i = 0; i < node->memory_count; i++) {
        const struct memory *memory = &node->memories[i];

        twins[i] = memory->kind == kind && is_allowed(plan, memory) ? i : NONE;
        wanted += twins[i] != NONE;
    }
    return wanted;
}

/* Gives each core the wanted nodes that are local to it and to the fewest other cores. */
static void serve_locally(const struct libbind_node *node, struct memory_plan *memory)
{
    for (unsigned core = 0; core < node->core_count; core++)
        memory->services[core] = (struct service){NONE, false};
    for (unsigned i = 0; i < node->memory_count; i++) {
        struct span cores = node->memories[i].cores;

        for (unsigned core = cores.first; memory->twins[i] != NONE && core < span_end(cores);
             core++) {
            unsigned held = memory->services[core].first;

            if (held == NONE || cores.count < node->memories[held].cores.count) {
                memory->services[core] = (struct service){i, true};
            } else if (cores.count == node->memories[held].cores.count && memory->twins[i] == i) {
                memory->twins[i] = memory->twins[held];
                memory->twins[held] = i;
            }
        }
    }
}

static unsigned nearest_wanted(const struct libbind_plan *plan, unsigned core)
{
    const struct libbind_node *node = plan->node;
    unsigned nearest = NONE;
    unsigned least = NONE;

    for (unsigned i = 0; i < node->memory_count; i++) {
        struct span cores = node->memories[i].cores;

        if (plan->memory->twins[i] == NONE)
            continue;

        unsigned distance = cores.count ? node_distance(node, (struct span){core, 1}, cores) : NONE;
        if (nearest == NONE || distance < least) {
            nearest = i;
            least = distance;
        }
    }
    return nearest;
}

/* Gives the other usable cores the nearest wanted node, and returns how many they are. */
static unsigned serve_remotely(const struct libbind_plan *plan)
{
    const struct libbind_node *node = plan->node;
    struct service *services = plan->memory->services;
    unsigned last = NONE;
    unsigned remote = 0;

    for (unsigned i = 0; i < plan->usable_cpus; i++) {
        unsigned core = node->cpus[plan->cpus[i]].core;

        if (services[core].first != NONE)
            continue;

        bool same = last != NONE && node->cores[last].domain == node->cores[core].domain;
        services[core].first = same ? services[last].first : nearest_wanted(plan, core);
        last = core;
        remote++;
    }
    return remote;
}

static const char *why_no_hbm(const struct libbind_plan *plan)
{
    const char *reason = "the node has no high-bandwidth memory apart from its ordinary memory";

    for (unsigned i = 0; i < plan->node->memory_count; i++) {
        const struct memory *memory = &plan->node->memories[i];

        if (memory->kind != MEMORY_HBM)
            continue;
        if (!plan->step->has_memory || set_has(&plan->step->memory, memory->os))
            return "numa= does not list the high-bandwidth nodes";
        reason = "the step's cpuset allows no high-bandwidth node";
    }
    return reason;
}

/* Picks the kind of memory to use. Other kinds than ordinary are a last resort: where numa= or the
 * step's cpuset allows nothing else. */
static int want_best(struct libbind_plan *plan, struct libbind_error **error)
{
    struct memory_plan *memory = plan->memory;

    if (memory->policy == MEM_HBM) {
        if (want(plan, MEMORY_HBM))
            return 0;
        plan_note(plan, LIBBIND_NOTE_WARNING, "mem=hbm: %s, so the step gets mem=local",
                  why_no_hbm(plan));
        memory->policy = MEM_LOCAL;
    }
    if (want(plan, MEMORY_ORDINARY) || want(plan, MEMORY_HBM) || want(plan, MEMORY_OTHER) ||
        memory->policy == MEM_LOCAL || memory->policy == MEM_OFF)
        return 0;
    return fail(error, LIBBIND_ERROR_UNMET,
                "mem=%s has no NUMA node that the step may use; leave out numa= or use mem=local",
                policy_value_name(WORD_MEM, memory->policy));
}

static void add_served(const struct libbind_plan *plan, struct span cpus, const struct set *only,
                       bool local, struct set *nodes)
{
    const struct memory_plan *memory = plan->memory;
    unsigned last = NONE;

    for (unsigned i = cpus.first; i < span_end(cpus); i++) {
        const struct cpu *cpu = &plan->node->cpus[plan->cpus[i]];
        struct service service = memory->services[cpu->core];

        if (service.first == NONE || service.first == last || service.local != local ||
            (only && !set_has(only, cpu->os)))
            continue;
        last = service.first;
        for (unsigned at = last; !set_has(nodes, plan->node->memories[at].os);
             at = memory->twins[at])
            set_add(nodes, plan->node->memories[at].os);
    }
}

static void add_nodes(const struct libbind_plan *plan, struct span cpus, const struct set *only,
                      struct set *nodes)
{
    add_served(plan, cpus, only, true, nodes);
    if (set_next(nodes, 0) == NONE)
        add_served(plan, cpus, only, false, nodes);
}

static void choose_step_nodes(const struct libbind_plan *plan)
{
    const struct libbind_node *node = plan->node;
    struct set *nodes = &plan->memory->step_nodes;

    add_nodes(plan, (struct span){0, plan->usable_cpus}, NULL, nodes);
    /* A node that numa= names is wanted whatever its kind. */
    for (unsigned i = 0; policy_gives(&plan->policy, WORD_NUMA) && i < node->memory_count; i++) {
        if (is_allowed(plan, &node->memories[i]))
            set_add(nodes, node->memories[i].os);
    }
}

int memory_choose(struct libbind_plan *plan, struct libbind_error **error)
{
    const struct libbind_node *node = plan->node;
    struct memory_plan *memory = plan->memory = calloc(1, sizeof *memory);
    bool off = plan->policy.layout == LAYOUT_OFF;

    if (!memory)
        return fail_memory(error);
    memory->services = calloc(node->core_count, sizeof *memory->services);
    memory->twins = calloc(node->memory_count + 1, sizeof *memory->twins);
    if (!memory->services || !memory->twins)
        return fail_memory(error);
    memory->policy = off || plan->step->keep_memory ? MEM_OFF : plan->policy.mem;
    if (!off && plan->step->keep_memory)
        plan_note(plan, LIBBIND_NOTE_REASON, "the user's own memory binding stands");
    if (want_best(plan, error) < 0)
        return -1;
    serve_locally(node, memory);

    unsigned remote = serve_remotely(plan);
    if (remote && memory->policy != MEM_OFF)
        plan_note(plan, LIBBIND_NOTE_REASON,
                  "%u core%s no local %smemory that the step may use; the nearest serves", remote,
                  remote == 1 ? " has" : "s have",
                  memory->policy == MEM_HBM ? "high-bandwidth " : "");
    if (memory->policy == MEM_INTERLEAVE)
        choose_step_nodes(plan);
    return 0;
}

enum mem memory_policy(const struct libbind_plan *plan)
{
    return plan->memory->policy;
}

void memory_nodes(const struct libbind_plan *plan, struct span cpus, const struct set *only,
                  struct set *nodes)
{
    if (plan->memory->policy == MEM_INTERLEAVE)
        *nodes = plan->memory->step_nodes;
    else
        add_nodes(plan, cpus, only, nodes);
}

void memory_free(struct memory_plan *memory)
{
    if (!memory)
        return;
    free(memory->services);
    free(memory->twins);
    free(memory);
}
