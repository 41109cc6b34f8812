/* hwloc builds whatever a synthetic description asks for, so its size is worked out first. */
#include "input/node/source.h"

#include "base/error.h"
#include "base/set.h"
#include "base/strings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define INDEXES "indexes="

enum {
    MAX_LEVELS = 16,
    WIDE_LEVEL = 256,
    ROUND_COUNT = 64,
    QUOTED_BYTES = 200,
};

struct survey {
    const char *description;
    const char *at;
    unsigned long width; /* the objects of the latest level */
    unsigned long memories;
    unsigned levels;
    struct text grouped; /* the description up to `copied`, with its wide levels in groups */
    const char *copied;
    struct {
        unsigned long wanted; /* the count of a level that was rounded up */
        unsigned long built;
        unsigned long parents;
    } padded;
    struct libbind_error **error;
};

static int refuse(const struct survey *survey, const char *cause)
{
    return fail(survey->error, LIBBIND_ERROR_INVALID,
                "the topology '%.*s%s' is no file, and as a synthetic description it %s. One that "
                "works is 'pack:2 numa:1 core:8 pu:2'",
                QUOTED_BYTES, survey->description,
                strlen(survey->description) > QUOTED_BYTES ? "..." : "", cause);
}

static int past_limit(const struct survey *survey, unsigned limit, const char *what)
{
    return fail(survey->error, LIBBIND_ERROR_INVALID,
                "the topology '%.*s%s' is past the limit of %u %s", QUOTED_BYTES,
                survey->description, strlen(survey->description) > QUOTED_BYTES ? "..." : "", limit,
                what);
}

/* Checks the OS numbers in "0,4,1,5". */
static int check_list(const struct survey *survey, const char *list, bool cpus)
{
    unsigned limit = cpus ? MAX_CPUS : MAX_MEMORY_NODES;
    struct set met = {0};

    for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        unsigned long number = strtoul(list, &end, 10);

        if (number >= limit)
            return past_limit(survey, limit,
                              cpus ? "CPUs, numbered from 0" : "NUMA nodes, numbered from 0");
        if (set_has(&met, (unsigned)number))
            return refuse(survey, "gives an index twice");
        set_add(&met, (unsigned)number);
    }
    return 0;
}

/* Checks "2*8:1*2", on which hwloc aborts if the counts multiply to 0 in a word. */
static int check_loops(const struct survey *survey, const char *loops, size_t length)
{
    unsigned long product = 1;

    for (size_t i = 0; i < length; i++) {
        unsigned long count = loops[i] == '*' ? strtoul(loops + i + 1, NULL, 0) : 1;

        if (count > MAX_CPUS || (product *= count) > MAX_CPUS)
            return refuse(survey, "interleaves more objects than there are");
    }
    return 0;
}

static int check_indexes(const struct survey *survey, const char *indexes, hwloc_obj_type_t type)
{
    size_t length = strcspn(indexes, " )");

    if (strspn(indexes, "0123456789,") == length)
        return type == HWLOC_OBJ_PU || type == HWLOC_OBJ_NUMANODE
                   ? check_list(survey, indexes, type == HWLOC_OBJ_PU)
                   : 0;
    if (isdigit((unsigned char)*indexes))
        return check_loops(survey, indexes, length);
    /* hwloc aborts if a level is interleaved by one below it. */
    return type == HWLOC_OBJ_PU ? 0 : refuse(survey, "interleaves by type a level other than pu");
}

/* Moves past "(memory=4GB indexes=0,2)", if that comes next. */
static int take_attributes(struct survey *survey, hwloc_obj_type_t type)
{
    if (*survey->at != '(')
        return 0;
    for (; *survey->at != ')'; survey->at++) {
        if (!*survey->at)
            return refuse(survey, "lacks a ')'");
        if (!after_start(survey->at, INDEXES))
            continue;
        if (check_indexes(survey, survey->at + strlen(INDEXES), type) < 0)
            return -1;
        survey->at += strcspn(survey->at, " )") - 1;
    }
    survey->at++;
    return 0;
}

static int add_memories(struct survey *survey)
{
    survey->memories += survey->width;
    return survey->memories > MAX_MEMORY_NODES ? past_limit(survey, MAX_MEMORY_NODES, "NUMA nodes")
                                               : 0;
}

/* Moves past "[numa(memory=4GB)]". */
static int take_attached(struct survey *survey)
{
    survey->at += strcspn(survey->at, "(]");
    if (take_attributes(survey, HWLOC_OBJ_NUMANODE) < 0)
        return -1;
    if (*survey->at != ']')
        return refuse(survey, "lacks a ']'");
    survey->at++;
    return add_memories(survey);
}

/* hwloc compares each object that it adds with all its siblings, which for "core:8192" takes
 * minutes. "group:64 core:128" is the same machine to us. A count such as 8191 is first rounded up,
 * if that moves no NUMA node and no index that was given, and drop_padding() removes the excess. */
static void split_level(struct survey *survey, const char *level, const char *end,
                        unsigned long count)
{
    unsigned long groups = 1;

    /* A description names the types of all its levels or of none. */
    if (count <= WIDE_LEVEL || level == survey->at)
        return;
    if (count > MAX_MEMORY_NODES && count % ROUND_COUNT && !strstr(survey->description, INDEXES)) {
        survey->padded.parents = survey->width / count;
        survey->padded.wanted = count;
        survey->padded.built = count += ROUND_COUNT - count % ROUND_COUNT;
    }
    for (unsigned long divisor = 2; divisor * divisor <= count; divisor++)
        groups = count % divisor == 0 ? divisor : groups;
    text_add(&survey->grouped, "%.*s group:%lu %.*s%lu", (int)(level - survey->copied),
             survey->copied, groups, (int)(survey->at - level), level, count / groups);
    survey->copied = end;
}

/* Removes the CPUs of the objects that split_level() added, and numbers the others from 0. */
static int drop_padding(const struct survey *survey, hwloc_topology_t topology)
{
    unsigned long each = survey->width / survey->padded.parents / survey->padded.wanted;
    hwloc_bitmap_t kept = hwloc_bitmap_alloc();
    bool failed = !kept;

    for (unsigned long i = 0; !failed && i < survey->padded.parents; i++) {
        unsigned first = (unsigned)(i * survey->padded.built * each);

        failed =
            hwloc_bitmap_set_range(kept, first, (int)(first + survey->padded.wanted * each - 1));
    }
    failed = failed || hwloc_topology_restrict(topology, kept, 0) < 0;
    hwloc_bitmap_free(kept);
    if (failed)
        return fail_memory(survey->error);
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));)
        cpu->os_index = cpu->logical_index;
    return 0;
}

/* Moves past "core:8", or a bare count, and its attributes. */
static int take_level(struct survey *survey)
{
    hwloc_obj_type_t type = HWLOC_OBJ_PU;
    const char *level = survey->at;
    char *end;

    if (!isdigit((unsigned char)*survey->at)) {
        const char *colon = strchr(survey->at, ':');

        if (!colon || hwloc_type_sscanf(survey->at, &type, NULL, 0) < 0 ||
            !(hwloc_obj_type_is_normal(type) || type == HWLOC_OBJ_NUMANODE))
            return refuse(survey, "has a level that is not TYPE:COUNT");
        survey->at = colon + 1;
    }

    unsigned long count = strtoul(survey->at, &end, 0);
    if (!count || survey->at[strspn(survey->at, " ")] == '-')
        return refuse(survey, "has a count that is not a number from 1 up");
    if (count > MAX_CPUS || (survey->width *= count) > MAX_CPUS)
        return past_limit(survey, MAX_CPUS, "CPUs");
    if (++survey->levels > MAX_LEVELS)
        return past_limit(survey, MAX_LEVELS, "levels");
    split_level(survey, level, end, count);
    survey->at = end;
    if (type == HWLOC_OBJ_NUMANODE && add_memories(survey) < 0)
        return -1;
    return take_attributes(survey, type);
}

static int take_levels(struct survey *survey)
{
    if (take_attributes(survey, HWLOC_OBJ_MACHINE) < 0)
        return -1;
    while (*(survey->at += strspn(survey->at, " ")))
        if ((*survey->at == '[' ? take_attached : take_level)(survey) < 0)
            return -1;
    if (!survey->levels)
        return refuse(survey, "has no levels");
    text_add(&survey->grouped, "%s", survey->copied);
    return survey->grouped.failed ? fail_memory(survey->error) : 0;
}

int load_synthetic(hwloc_topology_t topology, const char *description, struct libbind_error **error)
{
    char *spaced = strdup(description);
    struct survey survey = {spaced, spaced, .width = 1, .copied = spaced, .error = error};

    if (!spaced)
        return fail_memory(error);
    for (char *at = spaced; *at; at++)
        if (isspace((unsigned char)*at))
            *at = ' ';

    int result = take_levels(&survey);
    if (result == 0 && (hwloc_topology_set_synthetic(topology, text_string(&survey.grouped)) < 0 ||
                        hwloc_topology_load(topology) < 0))
        result =
            refuse(&survey, "does not end with pu, repeats a level or has an unknown attribute");
    if (result == 0 && survey.padded.wanted)
        result = drop_padding(&survey, topology);
    text_clear(&survey.grouped);
    free(spaced);
    return result;
}
