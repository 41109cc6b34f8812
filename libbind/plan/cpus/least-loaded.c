/* Keeps a step off the cores that other steps have claimed.
 *
 * The pool's cores are ranked by their load, and the pool is narrowed to the fewest of the first
 * that hold the tasks. If those all have the same load, so that the choice is free, it keeps every
 * core with that load.
 *
 * Say that 0-15 and 18-33 of two 18-core sockets are claimed. Two tasks of 2 cores get the pool
 * 16-17,34-35. Two of 3 get 0,16-18,34-35: of the claimed cores, those come first that complete a
 * task's need inside a domain.
 *
 * Weakness: where a step takes both free and claimed cores, the latter ignore its GPUs. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

struct ranked_core {
    unsigned load;
    unsigned fellow_load; /* the least of the cores that would make up one task's need with it */
    unsigned core;        /* the node's */
};

static int by_rank(const void *first, const void *second)
{
    const struct ranked_core *a = first;
    const struct ranked_core *b = second;

    if (a->load != b->load)
        return a->load < b->load ? -1 : 1;
    if (a->fellow_load != b->fellow_load)
        return a->fellow_load < b->fellow_load ? -1 : 1;
    return (int)a->core - (int)b->core;
}

static unsigned cpu_load(const struct placer *placer, unsigned cpu)
{
    return placer->loads->cpus[placer->node->cpus[cpu].os];
}

static int by_cpu_load(const void *first, const void *second, void *placer)
{
    unsigned a = *(const unsigned *)first;
    unsigned b = *(const unsigned *)second;
    int more = (int)cpu_load(placer, a) - (int)cpu_load(placer, b);

    return more ? more : (int)a - (int)b;
}

/* Returns the number of cores that have a load. */
static unsigned rank_cores(const struct placer *placer, struct ranked_core *ranks)
{
    unsigned width = placer->need.in_cpus ? placer->widest_core : 1;
    unsigned each = (placer->need.count + width - 1) / width;
    unsigned claimed = 0;

    for (unsigned i = 0; i < placer->core_count; i++) {
        struct span cpus = placer->node->cores[placer->cores[i].core].cpus;

        ranks[i] = (struct ranked_core){.core = placer->cores[i].core};
        for (unsigned cpu = cpus.first; cpu < span_end(cpus); cpu++)
            ranks[i].load += cpu_load(placer, cpu);
        claimed += ranks[i].load > 0;
    }
    for (unsigned first = 0, end; first < placer->core_count; first = end) {
        end = region_end(placer, first, placer->core_count, LEVEL_NUMA);
        qsort(ranks + first, end - first, sizeof *ranks, by_rank);
        for (unsigned i = first; i < end; i++)
            ranks[i].fellow_load = ranks[i - (i - first) % each].load;
    }
    qsort(ranks, placer->core_count, sizeof *ranks, by_rank);
    return claimed;
}

static void keep_first(struct placer *placer, const struct ranked_core *ranks, unsigned count)
{
    struct set cores = {0};

    for (unsigned i = 0; i < count; i++)
        set_add(&cores, ranks[i].core);
    pool_fill(placer, &cores);
}

static void narrow_pool(struct placer *placer, const struct ranked_core *ranks, unsigned claimed)
{
    unsigned all = placer->core_count;
    unsigned kept = 1;

    while (kept < all && ranks[kept].load == ranks[0].load)
        kept++;
    for (unsigned most = all; kept < most;) {
        unsigned middle = (kept + most) / 2;

        keep_first(placer, ranks, middle);
        if (tasks_fit(placer))
            most = middle;
        else
            kept = middle + 1;
    }
    keep_first(placer, ranks, kept);
    /* A mask that ends inside a core takes the core's first CPUs. */
    for (unsigned i = 0; placer->need.exact && i < kept; i++)
        qsort_r(placer->placement->cpus + placer->cores[i].cpus.first, placer->cores[i].cpus.count,
                sizeof(unsigned), by_cpu_load, placer);
    note_reason(placer->notes, "cores-claimed",
                "other steps have claimed %u of the %u cores, so this one takes %s", claimed, all,
                ranks[kept - 1].load ? "the least loaded" : "free ones");
}

int prefer_least_loaded(struct placer *placer, struct libbind_error **error)
{
    if (!placer->loads || !placer->placement->claims_cpus || !tasks_fit(placer))
        return 0;

    struct ranked_core *ranks = calloc(placer->core_count, sizeof *ranks);
    if (!ranks)
        return fail_memory(error);

    unsigned claimed = rank_cores(placer, ranks);
    if (claimed)
        narrow_pool(placer, ranks, claimed);
    free(ranks);
    return 0;
}
