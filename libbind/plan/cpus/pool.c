/* Narrows the node to the cores and CPUs that the step and its policy allow. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

unsigned level_key(const struct libbind_node *node, unsigned core, enum level level)
{
    const struct core *at = &node->cores[core];

    switch (level) {
    case LEVEL_CORE:
        return core;
    case LEVEL_L3:
        return at->l3 == NONE ? MAX_CPUS + at->domain : at->l3;
    case LEVEL_NUMA:
        return at->domain;
    case LEVEL_SOCKET:
        return at->package;
    default:
        return 0;
    }
}

static void add_cores(const struct libbind_node *node, struct span cores, struct set *cpus)
{
    for (unsigned core = cores.first; core < span_end(cores); core++) {
        struct span own = node->cores[core].cpus;

        for (unsigned i = own.first; i < span_end(own); i++)
            set_add(cpus, node->cpus[i].os);
    }
}

/* Counts from the node's first cores, not the step's: those are where a site keeps its daemons,
 * and a step that Slurm has already kept off them loses no more. */
static void add_unreserved(const struct libbind_node *node, struct reserve reserve,
                           struct set *cpus)
{
    unsigned position = 0;

    for (unsigned core = 0; core < node->core_count; core++, position++) {
        if (core &&
            level_key(node, core, reserve.level) != level_key(node, core - 1, reserve.level))
            position = 0;
        if (position >= reserve.cores)
            add_cores(node, (struct span){core, 1}, cpus);
    }
}

/* Keeps the CPUs that are in `kept`, unless that is none. */
static bool narrow(struct set *cpus, const struct set *kept)
{
    struct set both;

    for (size_t i = 0; i < COUNT_OF(both.words); i++)
        both.words[i] = cpus->words[i] & kept->words[i];
    if (set_next(&both, 0) == NONE)
        return false;
    *cpus = both;
    return true;
}

/* Fills in the CPUs that a word allows, and returns false for a word that allows all. */
static bool allowed_by(const struct placement *placement, enum word word, struct set *cpus)
{
    const struct libbind_policy *policy = placement->policy;
    const struct libbind_node *node = placement->node;
    enum core_kind kind = policy->cores == CORES_EFFICIENCY ? CORE_EFFICIENCY : CORE_PERFORMANCE;

    if (!policy_gives(policy, word) || (word == WORD_CORES && policy->cores == CORES_ALL))
        return false;
    if (word == WORD_CPUS)
        *cpus = policy->cpus;
    if (word == WORD_RESERVE)
        add_unreserved(node, policy->reserve, cpus);
    for (unsigned i = 0; word == WORD_NUMA && i < node->memory_count; i++) {
        if (set_has(&policy->numa, node->memories[i].os))
            add_cores(node, node->memories[i].cores, cpus);
    }
    for (unsigned core = 0; word == WORD_CORES && core < node->core_count; core++) {
        if (node->cores[core].kind == kind)
            add_cores(node, (struct span){core, 1}, cpus);
    }
    return true;
}

/* Names the NUMA nodes that numa= could have named. */
static void add_local_nodes(struct text *text, const struct libbind_node *node,
                            const struct set *cpus)
{
    struct set nodes = {0};

    for (unsigned i = 0; i < node->memory_count; i++) {
        struct set local = {0};

        add_cores(node, node->memories[i].cores, &local);
        if (narrow(&local, cpus))
            set_add(&nodes, node->memories[i].os);
    }
    text_add(text, ", beside NUMA node%s ", plural(set_count(&nodes)));
    text_add_set(text, &nodes);
}

static int refuse_word(const struct placement *placement, enum word word, const struct set *cpus,
                       struct libbind_error **error)
{
    struct text text = {0};

    text_add_word(&text, placement->policy, word);
    text_add(&text, " leaves the step no CPU: it has CPU%s ", plural(set_count(cpus)));
    text_add_set(&text, cpus);
    if (word == WORD_NUMA)
        add_local_nodes(&text, placement->node, cpus);
    text_add(&text, ". Leave the word out%s",
             set_count(cpus) < placement->node->cpu_count ? ", or give the step more of the node"
                                                          : "");
    return fail_text(error, LIBBIND_ERROR_UNMET, &text);
}

static int narrow_by_policy(struct placement *placement, struct set *cpus,
                            struct libbind_error **error)
{
    static const enum word words[] = {WORD_CPUS, WORD_NUMA, WORD_CORES, WORD_RESERVE};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct set kept = {0};
        struct text word = {0};

        if (!allowed_by(placement, words[i], &kept))
            continue;

        unsigned before = set_count(cpus);
        if (!narrow(cpus, &kept))
            return refuse_word(placement, words[i], cpus, error);
        text_add_word(&word, placement->policy, words[i]);
        placement->notes->failed |= word.failed;
        note_reason(placement->notes, "cpus-narrowed", "%s leaves %u of %u CPUs",
                    text_string(&word), set_count(cpus), before);
        text_clear(&word);
    }
    return 0;
}

static void narrow_by_site(struct placement *placement, const struct set *all, struct set *cpus)
{
    struct set kept = {0};
    unsigned before = set_count(cpus);

    add_unreserved(placement->node, placement->step->reserve, &kept);
    if (!narrow(cpus, &kept)) {
        note_warning(placement->notes, "cpus-narrowed",
                     "the step has only cores that the site reserves, so it runs on them");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(kept.words); i++)
        placement->reserved.words[i] = all->words[i] & ~kept.words[i];
    note_reason(placement->notes, "cpus-narrowed", "the site's reserved cores leave %u of %u CPUs",
                set_count(cpus), before);
}

static int refuse_step(const struct libbind_step *step, const struct set *all,
                       struct libbind_error **error)
{
    struct text text = {0};

    text_add(&text, "none of the step's CPUs '");
    text_add_set(&text, &step->cpus);
    text_add(&text, "' is on this node, which has ");
    text_add_set(&text, all);
    return fail_text(error, LIBBIND_ERROR_UNMET, &text);
}

/* Appends a core's first `most` CPUs that are in `cpus` to placement.cpus. */
static struct span take_cpus(struct placement *placement, unsigned core, const struct set *cpus,
                             unsigned most)
{
    struct span own = placement->node->cores[core].cpus;
    struct span taken = {placement->usable_cpus, 0};

    for (unsigned i = own.first; i < span_end(own) && taken.count < most; i++) {
        if (set_has(cpus, placement->node->cpus[i].os))
            placement->cpus[taken.first + taken.count++] = i;
    }
    placement->usable_cpus += taken.count;
    return taken;
}

static void fill(struct placer *placer, const struct set *cpus)
{
    struct placement *placement = placer->placement;
    unsigned most =
        placement->policy->smt && !placement->keeps_cpus ? placement->policy->smt : NONE;
    struct set domains = {0};

    if (placement->step->threads_per_core && placement->step->threads_per_core < most &&
        !placement->keeps_cpus)
        most = placement->step->threads_per_core;
    for (unsigned core = 0; core < placement->node->core_count; core++) {
        struct span taken = take_cpus(placement, core, cpus, most);

        if (!taken.count)
            continue;
        placer->cores[placer->core_count++] = (struct pool_core){taken, core};
        set_add(&domains, placement->node->cores[core].domain);
    }
    placer->domain_count = set_count(&domains);
}

static unsigned count_cores(const struct libbind_node *node, const struct set *cpus)
{
    unsigned count = 0;
    unsigned last = NONE;

    for (unsigned i = 0; i < node->cpu_count; i++) {
        if (node->cpus[i].core != last && set_has(cpus, node->cpus[i].os)) {
            last = node->cpus[i].core;
            count++;
        }
    }
    return count;
}

int pool_build(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    const struct libbind_node *node = placement->node;
    const struct libbind_step *step = placement->step;
    struct set all = {0};

    add_cores(node, (struct span){0, node->core_count}, &all);

    struct set cpus = all;
    if (step->has_cpus && !narrow(&cpus, &step->cpus))
        return refuse_step(step, &all, error);
    placement->step_cores = count_cores(node, &cpus);
    if (step->reserve.cores)
        narrow_by_site(placement, &all, &cpus);
    if (!placement->keeps_cpus && narrow_by_policy(placement, &cpus, error) < 0)
        return -1;

    size_t listed = 0;
    for (unsigned task = 0; step->task_cpus.spans && task < step->tasks; task++)
        listed += step->task_cpus.spans[task].count;
    placement->cpus = reallocarray(NULL, node->cpu_count + listed, sizeof *placement->cpus);
    placer->cores = reallocarray(NULL, placement->step_cores, sizeof *placer->cores);
    placer->stack = reallocarray(NULL, placement->step_cores, GROUP_DEPTH * sizeof *placer->stack);
    if (!placement->cpus || !placer->cores || !placer->stack)
        return fail_memory(error);
    fill(placer, &cpus);
    return 0;
}
