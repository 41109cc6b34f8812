#include "random-node.h"

#include "base/set.h"

#include <stdio.h>

/* SplitMix64. */
unsigned pick(uint64_t *seed, unsigned low, unsigned high)
{
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return low + (unsigned)((mixed ^ mixed >> 31) % (high - low + 1));
}

struct shape {
    unsigned domains; /* each count is that of every parent, or 0 to vary */
    unsigned caches;
    unsigned cores;
    unsigned threads;
    bool has_l3;
};

static unsigned count_or_pick(uint64_t *seed, unsigned count, unsigned most)
{
    return count ? count : pick(seed, 1, most);
}

static void add_domain(struct libbind_node *node, struct shape shape, bool has_memory,
                       uint64_t *seed)
{
    unsigned first = node->core_count;

    for (unsigned caches = count_or_pick(seed, shape.caches, 3); caches--;) {
        unsigned l3 = shape.has_l3 ? node->core_count : NONE;

        for (unsigned cores = count_or_pick(seed, shape.cores, 6); cores--;) {
            struct span cpus = {node->cpu_count, count_or_pick(seed, shape.threads, 4)};

            /* Sparse, and with a core's threads far apart. */
            for (unsigned i = 0; i < cpus.count; i++)
                node->cpus[node->cpu_count++] =
                    (struct cpu){1 + 2 * node->core_count + 2 * MOST_CORES * i, node->core_count};
            node->cores[node->core_count++] = (struct core){
                .cpus = cpus,
                .package = node->package_count,
                .domain = node->domain_count,
                .l3 = l3,
                .memory = has_memory ? node->memory_count : NONE,
                .kind = cpus.count == 1 && !shape.threads ? CORE_EFFICIENCY : CORE_PERFORMANCE,
            };
        }
    }
    for (unsigned i = 0; has_memory && i < pick(seed, 1, 2); i++, node->memory_count++)
        node->memories[node->memory_count] = (struct memory){
            .os = 3 * node->memory_count,
            .kind = i ? pick(seed, MEMORY_ORDINARY, MEMORY_OTHER) : MEMORY_ORDINARY,
            .cores = {first, node->core_count - first},
        };
    node->domain_count++;
}

/* The cores of the domain (0), package (1) or machine (2) that holds a core. */
static struct span surroundings(const struct libbind_node *node, unsigned core, unsigned level)
{
    struct span span = {0, 0};

    for (unsigned i = node->core_count; i-- > 0;) {
        if (level == 2 || (level == 1 && node->cores[i].package == node->cores[core].package) ||
            node->cores[i].domain == node->cores[core].domain)
            span = (struct span){i, span.count + 1};
    }
    return span;
}

static void add_gpus(struct libbind_node *node, uint64_t *seed)
{
    unsigned count = pick(seed, 0, MOST_GPUS);
    unsigned level = pick(seed, 0, 3);
    bool regular = pick(seed, 0, 1);

    for (; node->gpu_count < count; node->gpu_count++) {
        struct gpu *gpu = &node->gpus[node->gpu_count];
        unsigned core = regular ? (count - 1 - node->gpu_count) * node->core_count / count
                                : pick(seed, 0, node->core_count - 1);

        *gpu = (struct gpu){.partition = NONE, .number = node->gpu_count, .tiles = 1};
        gpu->slot.cores = surroundings(node, core, level == 3 ? pick(seed, 0, 2) : level / 2);
        snprintf(gpu->slot.address, sizeof gpu->slot.address, "0000:%02x:00.0", node->gpu_count);
    }
}

void random_node_make(struct random_node *made, uint64_t *seed)
{
    struct libbind_node *node = &made->node;
    struct shape shape = {pick(seed, 0, 4), pick(seed, 0, 3), pick(seed, 0, 6), pick(seed, 0, 3),
                          pick(seed, 0, 3)};

    *node = (struct libbind_node){
        .cpus = made->cpus, .cores = made->cores, .memories = made->memories, .gpus = made->gpus};
    for (unsigned packages = pick(seed, 1, 3); packages--; node->package_count++) {
        /* Cores of one package with no memory are one domain, so there is at most one such. */
        unsigned bare = node->package_count ? pick(seed, 0, 12) : NONE;

        for (unsigned domains = count_or_pick(seed, shape.domains, 4); domains--;)
            add_domain(node, shape, domains != bare, seed);
    }
    add_gpus(node, seed);
}

char *random_cpus(const struct libbind_node *node, uint64_t *seed)
{
    unsigned cut = pick(seed, 0, 5);
    unsigned first = pick(seed, 0, node->core_count - 1);
    unsigned last = pick(seed, first, node->core_count - 1);
    struct set cpus = {0};
    struct text list = {0};

    if (cut >= 4)
        return NULL;
    for (unsigned i = 0; i < node->cpu_count; i++) {
        unsigned core = node->cpus[i].core;
        uint64_t core_seed = first + core * (last + 1);
        const bool kept[] = {core >= first && core <= last, pick(&core_seed, 0, 2),
                             node->cores[core].cpus.first == i, pick(seed, 0, 1)};

        if (kept[cut] || core == first)
            set_add(&cpus, node->cpus[i].os);
    }
    text_add_set(&list, &cpus);
    return text_finish(&list, NULL);
}

char *random_policy(uint64_t *seed)
{
    static const char *const words[] = {
        "compact",
        "threads=1",
        "threads=2",
        "threads=3",
        "threads=7",
        "smt=1",
        "smt=2",
        "bind=l3",
        "bind=numa",
        "bind=socket",
        "bind=node",
        "order=cyclic",
        "order=gpu",
        "cpus=0-40,400-500",
        "numa=0,6",
        "reserve=1",
        "reserve=1:l3",
        "reserve=2:socket",
        "cores=performance",
        "mem=bind",
        "mem=prefer",
        "mem=interleave",
        "mem=hbm",
        "gpu=split",
        "gpu=all",
        "gpu=1",
        "gpu=2",
        "gpu=3",
        "gpu=off",
        "omp=pin",
        "threads=3,1",
        "threads=1*2,5,2",
        "spare=1",
        "gpu=0,1",
        "gpu=2,0,2",
    };
    struct text policy = {0};

    for (unsigned count = pick(seed, 0, 4); count--;)
        text_add_item(&policy, "%s", words[pick(seed, 0, COUNT_OF(words) - 1)]);
    return text_finish(&policy, NULL);
}
