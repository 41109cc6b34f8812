#include "random-job.h"

#include "base/set.h"

static bool one_in(uint64_t *seed, unsigned chances)
{
    return pick(seed, 1, chances) == 1;
}

/* Returns the cores that the step has. */
static unsigned pick_cores(struct job *job, uint64_t *seed)
{
    unsigned all = job->machine.node.core_count;
    unsigned claims = one_in(seed, 2) ? 0 : pick(seed, 1, 4);
    bool whole = one_in(seed, 2);
    unsigned cores = 0;

    for (unsigned core = 0; core < all; core++) {
        job->has_core[core] = whole || !core || !one_in(seed, 4);
        cores += job->has_core[core];
    }
    while (claims--) {
        unsigned first = pick(seed, 0, all - 1);

        for (unsigned core = pick(seed, first, all - 1) + 1; core-- > first;)
            job->core_load[core]++;
    }
    return cores;
}

static void pick_gpus(struct job *job, uint64_t *seed)
{
    struct libbind_node *node = &job->machine.node;
    unsigned each = one_in(seed, 2) ? 0 : pick(seed, 1, 2);
    bool claimed = one_in(seed, 2);
    bool listed = one_in(seed, 2);

    for (unsigned card = 0; card < node->gpu_count; card++) {
        node->gpus[card].vendor = VENDOR_INTEL;
        node->gpus[card].tiles = 2;
    }
    for (unsigned tile = 0; claimed && tile < 2 * node->gpu_count; tile++)
        job->tile_load[tile] = pick(seed, 0, 4) / 2;
    each = least_of(each, node->gpu_count);
    for (unsigned task = 0, sure = pick(seed, 0, job->tasks - 1); task < job->tasks; task++)
        job->gpus[task] = listed && task != sure && one_in(seed, 3) ? 0 : each;
    job->splits_gpus = node->gpu_count && !each && one_in(seed, 3);
    job->tiles = one_in(seed, 2);
}

void random_job_make(struct job *job, uint64_t seed)
{
    memset(job, 0, sizeof *job);
    random_node_make(&job->machine, &seed);

    unsigned cores = pick_cores(job, &seed);
    job->tasks = pick(&seed, 1, least_of(cores, one_in(&seed, 3) ? MOST_JOB_TASKS : 6));
    job->spare = one_in(&seed, 3) ? pick(&seed, 1, 2) : 0;

    unsigned share = cores / job->tasks;
    unsigned equal = one_in(&seed, 3) ? pick(&seed, 1, share) : 0;
    bool sized = !one_in(&seed, 4);
    for (unsigned task = 0; sized && task < job->tasks; task++)
        job->sizes[task] = equal ? equal : one_in(&seed, 3) ? 1 : pick(&seed, 1, 2 * share);
    job->compact = sized && one_in(&seed, 4);
    job->floor = !sized && !job->spare ? pick(&seed, 0, share) : 0;
    pick_gpus(job, &seed);
}

static void add_list(struct text *policy, const char *word, const unsigned *numbers, unsigned count)
{
    unsigned total = 0;

    for (unsigned i = 0; i < count; i++)
        total += numbers[i];
    for (unsigned i = 0; total && i < count; i++)
        text_add_item(policy, "%s%u", i ? "" : word, numbers[i]);
}

static struct libbind_policy *make_policy(const struct job *job)
{
    struct text words = {0};

    text_add(&words, "omp=pin,spare=%u,%s,%s,%s", job->spare, job->compact ? "compact" : "auto",
             job->tiles ? "tiles" : "", job->splits_gpus ? "gpu=split" : "");
    add_list(&words, "threads=", job->sizes, job->tasks);
    add_list(&words, "gpu=", job->gpus, job->tasks);

    struct libbind_policy *policy = libbind_policy_parse(NULL, text_string(&words), NULL);
    text_clear(&words);
    assert_non_null(policy);
    return policy;
}

struct planned plan_job(const struct job *job)
{
    const struct libbind_node *node = &job->machine.node;
    struct libbind_policy *policy = make_policy(job);
    struct planned planned = {.step = libbind_step_new(job->tasks, NULL)};
    struct text cpus = {0};
    struct text claimed_cpus = {0};
    struct text claimed_tiles = {0};

    for (unsigned core = 0; core < node->core_count; core++) {
        struct span own = node->cores[core].cpus;

        for (unsigned i = own.first; job->has_core[core] && i < span_end(own); i++)
            text_add_item(&cpus, "%u", node->cpus[i].os);
        for (unsigned i = 0; i < job->core_load[core]; i++)
            text_add(&claimed_cpus, "%u ", node->cpus[own.first].os);
    }
    for (unsigned tile = 0; tile < MOST_TILES; tile++) {
        for (unsigned i = 0; i < job->tile_load[tile]; i++)
            text_add(&claimed_tiles, "%u ", tile);
    }
    assert_false(libbind_step_set_text(planned.step, LIBBIND_STEP_CPUS, text_string(&cpus), NULL) ||
                 libbind_step_set_number(planned.step, LIBBIND_STEP_JOB_CPUS, job->floor, NULL));
    planned.claims = make_claims(text_string(&claimed_cpus), text_string(&claimed_tiles));
    libbind_step_set_claims(planned.step, planned.claims);
    planned.plan = libbind_plan_new(node, policy, planned.step, &planned.error);
    libbind_policy_free(policy);
    text_clear(&cpus);
    text_clear(&claimed_cpus);
    text_clear(&claimed_tiles);
    return planned;
}
