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
    struct set both = *cpus;

    set_intersect(&both, kept);
    if (set_next(&both, 0) == NONE)
        return false;
    *cpus = both;
    return true;
}

/* Returns false if the nodes that the list names are all local to no core, and so choose none. */
static bool add_cores_beside(const struct libbind_node *node, const struct set *numa,
                             struct set *cpus)
{
    bool named = false;

    for (unsigned i = 0; i < node->memory_count; i++) {
        if (set_has(numa, node->memories[i].os)) {
            add_cores(node, node->memories[i].cores, cpus);
            named = true;
        }
    }
    return !named || set_next(cpus, 0) != NONE;
}

/* Fills in the CPUs that a word allows, and returns false for a word that allows all. */
static bool allowed_by(const struct placer *placer, enum word word, struct set *cpus)
{
    const struct libbind_policy *policy = placer->policy;
    const struct libbind_node *node = placer->node;
    enum core_kind kind = policy->cores == CORES_EFFICIENCY ? CORE_EFFICIENCY : CORE_PERFORMANCE;

    if (!policy_gives(policy, word) || (word == WORD_CORES && policy->cores == CORES_ALL))
        return false;
    if (word == WORD_CPUS)
        *cpus = policy->cpus;
    if (word == WORD_RESERVE)
        add_unreserved(node, policy->reserve, cpus);
    if (word == WORD_NUMA)
        return add_cores_beside(node, &policy->numa, cpus);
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

static int refuse_word(const struct placer *placer, enum word word, struct libbind_error **error)
{
    unsigned count = set_count(&placer->allowed);
    struct text text = {0};

    text_add_word(&text, placer->policy, word);
    text_add(&text, " leaves the step no CPU: it has CPU%s ", plural(count));
    text_add_set(&text, &placer->allowed);
    if (word == WORD_NUMA)
        add_local_nodes(&text, placer->node, &placer->allowed);
    text_add(&text, ". Leave the word out%s",
             count < placer->node->cpu_count ? ", or give the step more of the node" : "");
    return fail_text(error, LIBBIND_ERROR_UNMET, &text);
}

/* Counts the CPUs of a set, but at most `most` on each core. */
static unsigned count_cpus(const struct libbind_node *node, const struct set *cpus, unsigned most)
{
    unsigned count = 0;

    for (const struct core *core = node->cores; core < node->cores + node->core_count; core++) {
        unsigned held = 0;

        for (unsigned i = core->cpus.first; held < most && i < span_end(core->cpus); i++)
            held += set_has(cpus, node->cpus[i].os);
        count += held;
    }
    return count;
}

/* Warns where the cores that a site reserves are those that the step lacks. */
static void warn_of_reserve(const struct placer *placer, const struct set *before)
{
    const struct libbind_step *step = placer->step;
    unsigned most = step->threads_per_core ? step->threads_per_core : NONE;
    uint64_t need = (uint64_t)step->tasks * most_of(step->cpus_per_task, placer->floor);
    unsigned left = count_cpus(placer->node, &placer->allowed, most);

    if (need > left && need <= count_cpus(placer->node, before, most))
        note_warning(placer->notes, "reserve-overcommits",
                     "the site's reserved cores leave %u CPU%s where the step needs %u; ask for "
                     "more CPUs, or run fewer tasks or threads a node",
                     left, plural(left), (unsigned)need);
}

static int narrow_by_policy(struct placer *placer, struct libbind_error **error)
{
    static const enum word words[] = {WORD_CPUS, WORD_NUMA, WORD_CORES, WORD_RESERVE};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        struct set kept = {0};
        struct text word = {0};

        if (!allowed_by(placer, words[i], &kept))
            continue;

        struct set before = placer->allowed;
        if (!narrow(&placer->allowed, &kept))
            return refuse_word(placer, words[i], error);
        if (words[i] == WORD_RESERVE && !policy_asks(placer->policy, WORD_RESERVE))
            warn_of_reserve(placer, &before);
        text_add_word(&word, placer->policy, words[i]);
        note_reason(placer->notes, "cpus-narrowed", "%s leaves %u of %u CPUs", text_string(&word),
                    set_count(&placer->allowed), set_count(&before));
        text_drop(&word, &placer->notes->failed);
    }
    return 0;
}

static void narrow_by_site(struct placer *placer, const struct set *all)
{
    struct set kept = {0};
    struct set before = placer->allowed;

    add_unreserved(placer->node, placer->step->reserve, &kept);
    if (!narrow(&placer->allowed, &kept)) {
        note_warning(placer->notes, "only-reserved-cores",
                     "the step has only cores that the site reserves, so it runs on them");
        return;
    }
    placer->placement->reserved = *all;
    set_remove(&placer->placement->reserved, &kept);
    warn_of_reserve(placer, &before);
    note_reason(placer->notes, "cpus-narrowed", "the site's reserved cores leave %u of %u CPUs",
                set_count(&placer->allowed), set_count(&before));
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

/* Writes a core's usable CPUs to placement.cpus from `first` on, as many as smt= allows. */
static struct span take_cpus(const struct placer *placer, unsigned core, unsigned first)
{
    const struct placement *placement = placer->placement;
    struct span own = placer->node->cores[core].cpus;
    struct span taken = {first, 0};
    unsigned most = own.count;

    if (placer->policy->smt && !placement->keeps_cpus)
        most = placer->policy->smt;
    if (placer->step->threads_per_core && !placement->keeps_cpus)
        most = least_of(most, placer->step->threads_per_core);
    for (unsigned i = own.first; i < span_end(own) && taken.count < most; i++) {
        if (set_has(&placer->allowed, placer->node->cpus[i].os))
            placement->cpus[first + taken.count++] = i;
    }
    return taken;
}

void pool_fill(struct placer *placer, const struct set *only)
{
    struct set domains = {0};
    unsigned cpus = 0;

    placer->core_count = 0;
    for (unsigned core = 0; core < placer->node->core_count; core++) {
        struct span taken =
            !only || set_has(only, core) ? take_cpus(placer, core, cpus) : (struct span){0};

        if (!taken.count)
            continue;
        placer->cores[placer->core_count++] = (struct pool_core){taken, core};
        placer->narrowest_core = least_of(placer->narrowest_core, taken.count);
        placer->widest_core = most_of(placer->widest_core, taken.count);
        set_add(&domains, placer->node->cores[core].domain);
        cpus += taken.count;
    }
    placer->domain_count = set_count(&domains);
    /* The rest are still the step's, as mem=interleave has to know. */
    for (unsigned core = 0; only && core < placer->node->core_count; core++)
        cpus += set_has(only, core) ? 0 : take_cpus(placer, core, cpus).count;
    placer->placement->usable_cpus = cpus;
}

int pool_build(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    const struct libbind_node *node = placement->node;
    const struct libbind_step *step = placer->step;
    struct set all = {0};

    add_cores(node, (struct span){0, node->core_count}, &all);
    placer->allowed = all;
    if (step->has_cpus && !narrow(&placer->allowed, &step->cpus))
        return refuse_step(step, &all, error);
    placement->step_cores = count_cpus(node, &placer->allowed, 1);
    if (step->reserve.cores)
        narrow_by_site(placer, &all);
    if (!placement->keeps_cpus && narrow_by_policy(placer, error) < 0)
        return -1;

    placement->cpus =
        reallocarray(NULL, node->cpu_count + step->task_cpus.count, sizeof *placement->cpus);
    placer->cores = reallocarray(NULL, placement->step_cores, sizeof *placer->cores);
    placer->list_length = most_of(placement->step_cores, node->gpu_count);
    placer->lists = reallocarray(NULL, LIST_COUNT * placer->list_length, sizeof *placer->lists);
    if (!placement->cpus || !placer->cores || !placer->lists)
        return fail_memory(error);
    placer->narrowest_core = NONE;
    pool_fill(placer, NULL);
    return 0;
}
