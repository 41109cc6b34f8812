/* Slurm numbers the cores that slurm.conf declares, as slurmd found them when it started. That is
 * hwloc's order today only while the node is as declared and no CPU has gone offline. A wrong guess
 * would hand out another job's CPUs, so the list is believed only where Slurm's masks, or else the
 * declaration, bear it out. */
#include "allocation.h"

#include "numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Slurm cuts a core list to this length, perhaps inside a number, and does not say so. */
    CUT_LIST_LENGTH = 1023
};

static bool parse_cores(const char *list, struct set *cores)
{
    return parse_list(list, MAX_CPUS, cores) && strlen(list) < CUT_LIST_LENGTH;
}

/* Returns 0 on a chip whose cores differ in it. */
static unsigned threads_per_core(const struct libbind_node *node)
{
    unsigned cpus = libbind_node_count(node, LIBBIND_PART_CPU);
    unsigned cores = libbind_node_count(node, LIBBIND_PART_CORE);

    return cpus % cores ? 0 : cpus / cores;
}

static bool is_within(struct set inner, const struct set *outer)
{
    set_remove(&inner, outer);
    return set_next(&inner, 0) == NONE;
}

/* Gives the CPUs of some of the node's cores or hardware threads. On a node that is declared larger
 * than it is, Slurm's numbers wrap round. */
static bool cpus_of_parts(const struct libbind_node *node, enum libbind_part part,
                          const struct set *indexes, struct set *cpus)
{
    struct set wrapped = {0};
    struct text parts = {0};

    for (unsigned i = set_next(indexes, 0); i != NONE; i = set_next(indexes, i + 1))
        set_add(&wrapped, i % libbind_node_count(node, part));
    text_add_set(&parts, &wrapped);

    char *list = libbind_node_cpus(node, part, text_string(&parts), NULL);
    bool found = parse_list(list, MAX_CPUS, cpus);
    free(list);
    text_clear(&parts);
    return found;
}

bool node_cpus(const struct libbind_node *node, struct set *cpus)
{
    struct set every = {0};

    for (unsigned i = 0; i < libbind_node_count(node, LIBBIND_PART_CORE); i++)
        set_add(&every, i);
    return cpus_of_parts(node, LIBBIND_PART_CORE, &every, cpus);
}

static bool is_ambiguous(const struct allocation *allocation, const struct libbind_node *node)
{
    struct set cores;

    return threads_per_core(node) != 1 && parse_cores(allocation->cores, &cores) &&
           set_count(&cores) == allocation->cpus;
}

bool allocation_needs_declaration(const struct allocation *allocation, bool some_offline,
                                  const struct libbind_node *node)
{
    return some_offline || is_ambiguous(allocation, node);
}

/* Whether the masks have a CPU on each of the listed cores. Read as threads, no list would give
 * that but "0", or one whose numbers wrap round. */
static bool masks_show_cores(const struct libbind_node *node, const struct set *listed,
                             const struct set *masks)
{
    for (unsigned i = set_next(listed, 0); i != NONE; i = set_next(listed, i + 1)) {
        struct set core = {0};
        struct set cpus;

        set_add(&core, i);
        if (!cpus_of_parts(node, LIBBIND_PART_CORE, &core, &cpus))
            return false;
        set_intersect(&cpus, masks);
        if (set_next(&cpus, 0) == NONE)
            return false;
    }
    return set_next(listed, 1) != NONE &&
           set_next(listed, libbind_node_count(node, LIBBIND_PART_CORE)) == NONE;
}

/* Gives the CPUs that the list of cores stands for. Where the node is declared with fewer threads
 * than it has, Slurm's releases disagree, so there is no answer. */
static bool read_list(const struct allocation *allocation, const struct evidence *evidence,
                      const struct libbind_node *node, struct set *cpus)
{
    const struct declaration *declaration = &evidence->declaration;
    unsigned threads = threads_per_core(node);
    struct set listed;
    bool cores;

    if (!threads || !parse_cores(allocation->cores, &listed))
        return false;
    if (!is_ambiguous(allocation, node))
        cores = allocation->cpus == set_count(&listed) * threads;
    else if (evidence->masks)
        cores = masks_show_cores(node, &listed, evidence->masks) ||
                declaration->threads_per_core == threads;
    else if (declaration->cores == libbind_node_count(node, LIBBIND_PART_CPU))
        return cpus_of_parts(node, LIBBIND_PART_CPU, &listed, cpus);
    else
        cores = declaration->threads_per_core == threads;
    return cores && cpus_of_parts(node, LIBBIND_PART_CORE, &listed, cpus);
}

bool allocation_cpus(const struct allocation *allocation, const struct evidence *evidence,
                     const struct libbind_node *node, struct set *cpus)
{
    const struct set *masks = evidence->masks;
    unsigned online = libbind_node_count(node, LIBBIND_PART_CPU);
    bool counts_agree = !evidence->some_offline || evidence->declaration.cpus == online;
    struct set found;

    /* The step has the whole node, or task/cgroup has confined it. */
    if (set_count(cpus) <= allocation->cpus &&
        (counts_agree || (!masks && set_count(cpus) < online)))
        return true;

    bool known = counts_agree && read_list(allocation, evidence, node, &found);
    if (masks && !(known && (is_within(*masks, &found) || is_within(found, masks))))
        found = *masks;
    else if (!known)
        return false;
    set_intersect(&found, cpus);
    if (set_next(&found, 0) == NONE)
        return false;
    *cpus = found;
    return true;
}

bool is_whole_node(const char *job_cores, const struct declaration *declaration)
{
    struct set cores;

    return declaration->cores > 0 && parse_cores(job_cores, &cores) &&
           (unsigned long long)set_count(&cores) * declaration->cpus >=
               (unsigned long long)declaration->job_cpus * declaration->cores;
}
