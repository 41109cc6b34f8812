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
    struct inputs inputs;
    const struct placement *placement;
    enum mem policy;
    struct service *services; /* for each of the node's cores */
    unsigned *twins;          /* for each of its memories, the next in the ring; NONE if unwanted */
    struct set step_nodes;    /* what mem=interleave spreads over */
};

static bool is_allowed(const struct memory_plan *memory, const struct memory *numa)
{
    return (!memory->inputs.step->has_memory || set_has(&memory->inputs.step->memory, numa->os)) &&
           (!policy_gives(memory->inputs.policy, WORD_NUMA) ||
            set_has(&memory->inputs.policy->numa, numa->os));
}

/* Links the allowed nodes of one kind into rings, and returns how many there are. */
static unsigned want(struct memory_plan *memory, enum memory_kind kind)
{
    const struct libbind_node *node = memory->inputs.node;
    unsigned *twins = memory->twins;
    unsigned wanted = 0;

    for (unsigned i = 0; i < node->memory_count; i++) {
        const struct memory *numa = &node->memories[i];

        twins[i] = numa->kind == kind && is_allowed(memory, numa) ? i : NONE;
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

static unsigned nearest_wanted(const struct memory_plan *memory, unsigned core)
{
    const struct libbind_node *node = memory->inputs.node;
    unsigned nearest = NONE;
    unsigned least = NONE;

    for (unsigned i = 0; i < node->memory_count; i++) {
        struct span cores = node->memories[i].cores;

        if (memory->twins[i] == NONE)
            continue;

        unsigned distance = cores.count ? node_distance(node, (struct span){core, 1}, cores) : NONE;
        if (nearest == NONE || distance < least) {
            nearest = i;
            least = distance;
        }
    }
    return nearest;
}

/* Gives the other cores the nearest wanted node, and returns how many of them are usable. A mask
 * that is kept may hold any core. */
static unsigned serve_remotely(struct memory_plan *memory)
{
    const struct libbind_node *node = memory->inputs.node;
    struct service *services = memory->services;
    unsigned last = NONE;
    unsigned remote = 0;

    for (unsigned i = 0; i < memory->placement->usable_cpus; i++) {
        unsigned core = node->cpus[memory->placement->cpus[i]].core;

        remote += core != last && !services[core].local;
        last = core;
    }
    for (unsigned core = 0; core < node->core_count; core++) {
        bool same = core && !services[core - 1].local &&
                    node->cores[core - 1].domain == node->cores[core].domain;

        if (!services[core].local)
            services[core].first = same ? services[core - 1].first : nearest_wanted(memory, core);
    }
    return remote;
}

static const char *why_no_hbm(const struct memory_plan *memory)
{
    const char *reason = "the node has no high-bandwidth memory apart from its ordinary memory";

    for (unsigned i = 0; i < memory->inputs.node->memory_count; i++) {
        const struct memory *numa = &memory->inputs.node->memories[i];

        if (numa->kind != MEMORY_HBM)
            continue;
        if (!memory->inputs.step->has_memory || set_has(&memory->inputs.step->memory, numa->os))
            return "numa= does not list the high-bandwidth nodes";
        reason = "the step's cpuset allows no high-bandwidth node";
    }
    return reason;
}

/* Picks the kind of memory to use. Other kinds than ordinary are a last resort: where numa= or the
 * step's cpuset allows nothing else. */
static int want_best(struct memory_plan *memory, struct notes *notes, struct libbind_error **error)
{
    if (memory->policy == MEM_HBM) {
        if (want(memory, MEMORY_HBM))
            return 0;
        note_warning(notes, "memory", "mem=hbm: %s, so the step gets mem=local",
                     why_no_hbm(memory));
        memory->policy = MEM_LOCAL;
    }
    if (want(memory, MEMORY_ORDINARY) || want(memory, MEMORY_HBM) || want(memory, MEMORY_OTHER) ||
        memory->policy == MEM_LOCAL || memory->policy == MEM_OFF)
        return 0;
    return fail(error, LIBBIND_ERROR_UNMET,
                "mem=%s has no NUMA node that the step may use; leave out numa= or use mem=local",
                policy_value_name(WORD_MEM, memory->policy));
}

/* Whether first touch would put pages on a node that numa= leaves out. */
static bool first_touch_strays(const struct memory_plan *memory)
{
    const struct libbind_node *node = memory->inputs.node;
    const struct libbind_policy *policy = memory->inputs.policy;

    for (unsigned i = 0; policy_gives(policy, WORD_NUMA) && i < memory->placement->usable_cpus;
         i++) {
        unsigned core = node->cpus[memory->placement->cpus[i]].core;
        unsigned own = node->cores[core].memory;

        if (memory->services[core].first != NONE &&
            (own == NONE || !set_has(&policy->numa, node->memories[own].os)))
            return true;
    }
    return false;
}

static void add_served(const struct memory_plan *memory, struct span cpus, const struct set *only,
                       bool local, struct set *nodes)
{
    unsigned last = NONE;

    for (unsigned i = cpus.first; i < span_end(cpus); i++) {
        const struct cpu *cpu = &memory->inputs.node->cpus[memory->placement->cpus[i]];
        struct service service = memory->services[cpu->core];

        if (service.first == NONE || service.first == last || service.local != local ||
            (only && !set_has(only, cpu->os)))
            continue;
        last = service.first;
        for (unsigned at = last; !set_has(nodes, memory->inputs.node->memories[at].os);
             at = memory->twins[at])
            set_add(nodes, memory->inputs.node->memories[at].os);
    }
}

static void add_nodes(const struct memory_plan *memory, struct span cpus, const struct set *only,
                      struct set *nodes)
{
    add_served(memory, cpus, only, true, nodes);
    if (set_next(nodes, 0) == NONE)
        add_served(memory, cpus, only, false, nodes);
}

static void choose_step_nodes(struct memory_plan *memory)
{
    const struct libbind_node *node = memory->inputs.node;
    struct set *nodes = &memory->step_nodes;

    add_nodes(memory, (struct span){0, memory->placement->usable_cpus}, NULL, nodes);
    /* A node that numa= names is wanted whatever its kind. */
    for (unsigned i = 0; policy_gives(memory->inputs.policy, WORD_NUMA) && i < node->memory_count;
         i++) {
        if (is_allowed(memory, &node->memories[i]))
            set_add(nodes, node->memories[i].os);
    }
}

int memory_choose(const struct inputs *inputs, const struct placement *placement,
                  struct memory_plan **result, struct notes *notes, struct libbind_error **error)
{
    const struct libbind_node *node = inputs->node;
    struct memory_plan *memory = *result = calloc(1, sizeof *memory);
    bool off = inputs->policy->layout == LAYOUT_OFF;

    if (!memory)
        return fail_memory(error);
    memory->inputs = *inputs;
    memory->placement = placement;
    memory->services = calloc(node->core_count, sizeof *memory->services);
    memory->twins = calloc(node->memory_count + 1, sizeof *memory->twins);
    if (!memory->services || !memory->twins)
        return fail_memory(error);
    memory->policy = off || memory->inputs.step->keep_memory ? MEM_OFF : memory->inputs.policy->mem;
    if (!off && memory->inputs.step->keep_memory)
        note_reason(notes, "memory", "the user's own memory binding stands");
    if (want_best(memory, notes, error) < 0)
        return -1;
    serve_locally(node, memory);

    unsigned remote = serve_remotely(memory);
    if (remote && memory->policy != MEM_OFF)
        note_reason(notes, "memory",
                    "%u core%s no local %smemory that the step may use; the nearest serves", remote,
                    remote == 1 ? " has" : "s have",
                    memory->policy == MEM_HBM ? "high-bandwidth " : "");
    if (memory->policy == MEM_LOCAL && first_touch_strays(memory)) {
        note_reason(notes, "memory",
                    "first touch would not keep to numa=, so the step gets mem=prefer; mem=bind "
                    "insists");
        memory->policy = MEM_PREFER;
    }
    if (memory->policy == MEM_INTERLEAVE)
        choose_step_nodes(memory);
    return 0;
}

enum mem memory_policy(const struct memory_plan *memory)
{
    return memory->policy;
}

void memory_nodes(const struct memory_plan *memory, struct span cpus, const struct set *only,
                  struct set *nodes)
{
    if (memory->policy == MEM_INTERLEAVE)
        *nodes = memory->step_nodes;
    else
        add_nodes(memory, cpus, only, nodes);
}

void memory_free(struct memory_plan *memory)
{
    if (!memory)
        return;
    free(memory->services);
    free(memory->twins);
    free(memory);
}
