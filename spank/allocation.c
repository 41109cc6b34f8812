#include "allocation.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Slurm cuts a core list to this length, perhaps inside a number, and does not say so. */
    CUT_LIST_LENGTH = 1023
};

static bool parse_cores(const char *list, struct numbers *cores)
{
    return numbers_parse(cores, list) && *list && strlen(list) < CUT_LIST_LENGTH;
}

/* Rounded down on a hybrid chip, as slurmd does. */
static unsigned threads_per_core(const struct libbind_node *node)
{
    return libbind_node_count(node, LIBBIND_PART_CPU) / libbind_node_count(node, LIBBIND_PART_CORE);
}

bool allocation_is_ambiguous(const struct allocation *allocation, const struct libbind_node *node)
{
    struct numbers cores;
    return libbind_node_count(node, LIBBIND_PART_CPU) >
               libbind_node_count(node, LIBBIND_PART_CORE) &&
           parse_cores(allocation->cores, &cores) && numbers_count(&cores) == allocation->cpus;
}

/* Finds what Slurm's numbers count. Where the node is declared with fewer threads than it has,
 * Slurm's releases disagree, so there is no answer. */
static bool find_part(const struct allocation *allocation, const struct declaration *declaration,
                      const struct libbind_node *node, unsigned cores, enum libbind_part *part)
{
    *part = LIBBIND_PART_CORE;
    if (!allocation_is_ambiguous(allocation, node))
        return allocation->cpus == cores * threads_per_core(node);
    if (declaration->cores == libbind_node_count(node, LIBBIND_PART_CPU)) {
        *part = LIBBIND_PART_CPU;
        return true;
    }
    return declaration->threads_per_core == threads_per_core(node);
}

bool cpus_of_parts(const struct libbind_node *node, enum libbind_part part,
                   const struct numbers *indexes, struct numbers *cpus)
{
    /* On a node that is declared larger than it is, Slurm's numbers wrap round. */
    struct numbers wrapped = {0};
    unsigned count = libbind_node_count(node, part);
    for (unsigned i = numbers_next(indexes, 0); i < MAX_NUMBERS; i = numbers_next(indexes, i + 1))
        numbers_add(&wrapped, i % count);

    char *parts = numbers_text(&wrapped);
    char *list = parts ? libbind_node_cpus(node, part, parts, NULL) : NULL;
    bool found = numbers_parse(cpus, list);
    free(list);
    free(parts);
    return found;
}

bool allocation_cpus(const struct allocation *allocation, const struct declaration *declaration,
                     const struct libbind_node *node, struct numbers *cpus)
{
    /* The step has the whole node, or task/cgroup has confined it. */
    if (numbers_count(cpus) <= allocation->cpus)
        return true;

    struct numbers cores;
    struct numbers allocated;
    enum libbind_part part;
    if (!parse_cores(allocation->cores, &cores) ||
        !find_part(allocation, declaration, node, numbers_count(&cores), &part) ||
        !cpus_of_parts(node, part, &cores, &allocated))
        return false;
    numbers_intersect(&allocated, cpus);
    if (numbers_count(&allocated) == 0)
        return false;
    *cpus = allocated;
    return true;
}

bool is_whole_node(const char *job_cores, const struct declaration *declaration)
{
    struct numbers cores;
    return declaration->cores > 0 && parse_cores(job_cores, &cores) &&
           (unsigned long long)numbers_count(&cores) * declaration->cpus >=
               (unsigned long long)declaration->job_cpus * declaration->cores;
}
