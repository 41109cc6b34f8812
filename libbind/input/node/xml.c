#include "input/node/xml.h"

#include "base/error.h"
#include "base/set.h"
#include "input/node/tags.h"

#include <stdlib.h>
#include <string.h>

#define SAVE_ONE "Save one with: lstopo --of xml FILE"

enum {
    MAX_DEPTH = 64, /* hwloc recurses */
    MASK_WORD_BITS = 32,
    NEWEST_VERSION = 3, /* which hwloc reads from 2.10 on */
};

/* An element that is open. */
struct level {
    struct piece name;
    struct set cpus;
    unsigned latest_first; /* the first CPU of its latest child */
};

struct check {
    const char *text;
    const char *root; /* where its outermost element starts */
    const char *name;
    struct libbind_error **error;
    struct tag tag;
    unsigned version;
    struct level levels[MAX_DEPTH];
    unsigned depth;
    struct set allowed_cpus;
    struct set allowed_memory;
    struct set cpus; /* those met so far */
    struct set memories;
    bool has_machine;
};

static int damaged(const struct check *check, const char *cause)
{
    unsigned line = 1;

    for (const char *at = check->text; at < check->tag.start; at++)
        line += *at == '\n';
    return fail(check->error, LIBBIND_ERROR_INVALID, "the topology '%s' is damaged at line %u: %s",
                check->name, line, cause);
}

static int past_limit(const struct check *check, bool cpus)
{
    return fail(check->error, LIBBIND_ERROR_INVALID,
                "the topology '%s' is past the limit of %d %s, numbered from 0", check->name,
                cpus ? MAX_CPUS : MAX_MEMORY_NODES, cpus ? "CPUs" : "NUMA nodes");
}

static int too_new(const struct check *check)
{
    return fail(check->error, LIBBIND_ERROR_INVALID,
                "the topology '%s' is in version %u of hwloc's XML, which this hwloc does not "
                "read. Save it with: lstopo --export-xml-flags v2 --of xml FILE",
                check->name, check->version);
}

/* Parses an attribute such as "0x000000ff,,0x00000001", which is 32 bits between commas. */
static int read_mask(const struct check *check, const char *attribute, struct set *set)
{
    struct piece value = tag_value(&check->tag, attribute);
    const char *at = value.start;
    size_t words = 1;

    if (!at)
        return damaged(check, "an object lacks one of its CPU or NUMA node sets");
    *set = (struct set){0};
    /* Version 1 has this for the NUMA nodes of a machine without any. */
    if (check->version < 2 && strstr(attribute, "nodeset") && piece_is(value, "0xf...f"))
        return 0;
    for (size_t i = 0; i < value.length; i++)
        words += at[i] == ',';
    if (words > MAX_CPUS / MASK_WORD_BITS)
        return past_limit(check, strstr(attribute, "cpuset"));
    for (bool first = true; words--; first = false) {
        char *end = NULL;
        size_t bit = words * MASK_WORD_BITS;

        if (*at == ',' && !first) {
            at++;
            continue;
        }

        unsigned long word = strncmp(at, "0x", 2) == 0 ? strtoul(at, &end, 16) : 0;
        if (!end || word > UINT32_MAX || (words ? *end != ',' : end != value.start + value.length))
            return damaged(check, "a set is not a mask such as 0x000000ff,0x00000001");
        set->words[bit / SET_WORD_BITS] |= word << bit % SET_WORD_BITS;
        at = end + 1;
    }
    return 0;
}

static bool set_within(const struct set *inner, const struct set *outer)
{
    for (size_t i = 0; i < COUNT_OF(inner->words); i++)
        if (inner->words[i] & ~outer->words[i])
            return false;
    return true;
}

/* An absent mask stands for everything. */
static int read_optional_mask(const struct check *check, const char *attribute, struct set *set)
{
    if (tag_value(&check->tag, attribute).start)
        return read_mask(check, attribute, set);
    memset(set, 0xff, sizeof *set);
    return 0;
}

/* Checks a CPU or a NUMA node, whose own set is `own`. */
static int check_leaf(struct check *check, bool cpu, const struct set *own)
{
    unsigned number = piece_number(tag_value(&check->tag, "os_index"));
    struct set *met = cpu ? &check->cpus : &check->memories;

    if (number != NONE && number >= (cpu ? MAX_CPUS : MAX_MEMORY_NODES))
        return past_limit(check, cpu);
    if (!set_has(own, number) || set_count(own) != 1)
        return damaged(check, "a CPU's or NUMA node's set does not match its os_index");
    if (set_has(met, number))
        return damaged(check, "a CPU or NUMA node appears twice");
    set_add(met, number);
    return 0;
}

/* hwloc reads a file whose objects are out of order, but prints a banner about it. */
static int check_order(struct check *check, struct level *parent, const struct set *complete)
{
    unsigned first = set_next(complete, 0);

    if (first == NONE && check->version < 2)
        return 0;
    if (first < parent->latest_first)
        return damaged(check, "objects are out of order. Sort them with: lstopo -i FILE NEW.xml");
    parent->latest_first = first;
    return 0;
}

static int check_sets(struct check *check, hwloc_obj_type_t type)
{
    struct level *level = &check->levels[check->depth];
    struct level *parent = level - 1;
    bool memory = type == HWLOC_OBJ_NUMANODE;
    struct set complete;
    struct set nodes = {0};
    struct set complete_nodes = {0};

    if (read_mask(check, "cpuset", &level->cpus) < 0 ||
        read_mask(check, "complete_cpuset", &complete) < 0)
        return -1;
    if ((check->version >= 2 || memory || tag_value(&check->tag, "nodeset").start) &&
        (read_mask(check, "nodeset", &nodes) < 0 ||
         read_mask(check, "complete_nodeset", &complete_nodes) < 0))
        return -1;
    if (type == HWLOC_OBJ_PU && check_leaf(check, true, &level->cpus) < 0)
        return -1;
    /* In version 1 a node that is not allowed is only in its complete set. */
    if (memory && check_leaf(check, false, check->version < 2 ? &complete_nodes : &nodes) < 0)
        return -1;
    if (!set_within(&level->cpus, &parent->cpus) || !set_within(&level->cpus, &complete) ||
        !set_within(&nodes, &complete_nodes))
        return damaged(check, "an object's set is not inside its parent's, or its complete one");
    if (check->version >= 2 && hwloc_obj_type_is_memory(type))
        return 0;
    return check_order(check, parent, &complete);
}

static int check_machine(struct check *check, hwloc_obj_type_t type)
{
    /* Version 1 may leave out a Machine that is one NUMA node. */
    bool whole = type == HWLOC_OBJ_MACHINE || (type == HWLOC_OBJ_NUMANODE && check->version < 2);

    if (!whole || check->has_machine)
        return damaged(check, "the objects are not all inside one Machine");
    check->has_machine = true;
    if (read_optional_mask(check, "allowed_cpuset", &check->allowed_cpus) < 0 ||
        read_optional_mask(check, "allowed_nodeset", &check->allowed_memory) < 0)
        return -1;
    return check_sets(check, type);
}

static int check_object(struct check *check)
{
    struct piece name = tag_value(&check->tag, "type");
    hwloc_obj_type_t type = HWLOC_OBJ_GROUP;

    if (!name.start)
        return damaged(check, "an object has no type");
    /* Version 1 has two names that hwloc's function does not know. */
    if (piece_is(name, "System"))
        type = HWLOC_OBJ_MACHINE;
    else if (!(piece_is(name, "Cache") && check->version < 2) &&
             hwloc_type_sscanf(name.start, &type, NULL, 0) < 0)
        return damaged(check, "an object has a type that hwloc does not know");
    if (check->depth == 1)
        return check_machine(check, type);
    if (!piece_is(check->levels[check->depth - 1].name, "object"))
        return damaged(check, "the objects are not all inside one Machine");
    if ((hwloc_obj_type_is_io(type) || type == HWLOC_OBJ_MISC) &&
        !tag_value(&check->tag, "cpuset").start)
        return 0;
    return check_sets(check, type);
}

static int check_root(struct check *check)
{
    struct piece version = tag_value(&check->tag, "version");

    if (!piece_is(check->tag.name, "topology"))
        return fail(check->error, LIBBIND_ERROR_INVALID,
                    "'%s' is XML, but not an hwloc topology. " SAVE_ONE, check->name);
    check->root = check->tag.start;
    check->version = version.start ? piece_number(version) : 1;
    if (check->version == NONE)
        return damaged(check, "the version is not a number");
    if (check->version > NEWEST_VERSION)
        return too_new(check);
    memset(&check->levels[0].cpus, 0xff, sizeof check->levels[0].cpus);
    return 0;
}

/* Checks distances, CPU kinds and memory attributes. */
static int check_fact(struct check *check)
{
    struct piece size = tag_value(&check->tag, "nbobjs");
    struct set cpus;

    if (size.start && piece_number(size) > MAX_CPUS)
        return damaged(check, "a table of distances has an impossible size");
    if (read_optional_mask(check, "cpuset", &cpus) < 0)
        return -1;
    return read_optional_mask(check, "initiator_cpuset", &cpus);
}

static int check_tag(struct check *check)
{
    const struct tag *tag = &check->tag;
    int result = 0;

    if (tag->opens) {
        if (check->depth == MAX_DEPTH)
            return damaged(check, "elements are nested more deeply than in any machine");
        check->levels[check->depth] = (struct level){.name = tag->name};
        if (check->depth == 0)
            result = check_root(check);
        else
            result = piece_is(tag->name, "object") ? check_object(check) : check_fact(check);
        check->depth++;
    }
    if (result < 0 || !tag->closes)
        return result;

    struct piece open = check->depth ? check->levels[--check->depth].name : (struct piece){"", 0};
    if (open.length != tag->name.length || memcmp(open.start, tag->name.start, open.length) != 0)
        return damaged(check, "a closing tag does not match the opening one");
    return 0;
}

static int check_contents(struct check *check)
{
    bool needs_memory = check->version >= 2 || set_count(&check->memories);

    set_intersect(&check->cpus, &check->allowed_cpus);
    set_intersect(&check->memories, &check->allowed_memory);
    if (!set_count(&check->cpus))
        return fail(check->error, LIBBIND_ERROR_INVALID, "the topology '%s' has no allowed CPU",
                    check->name);
    if (needs_memory && !set_count(&check->memories))
        return fail(check->error, LIBBIND_ERROR_INVALID,
                    "the topology '%s' has no allowed NUMA node", check->name);
    return 0;
}

static int check_tags(struct check *check, char *at)
{
    do {
        enum scan scan = tag_next(&at, &check->tag);

        if (scan == SCAN_MALFORMED)
            return damaged(check, "a tag is not well formed");
        if (scan == SCAN_END)
            return fail(check->error, LIBBIND_ERROR_INVALID,
                        "the topology '%s' is cut off: it ends before </topology>", check->name);
        if (check_tag(check) < 0)
            return -1;
    } while (check->depth > 0);
    *at = '\0';
    return check_contents(check);
}

/* hwloc needs nothing before the root element, and must not expand entities. */
static int check_and_load(struct check *check, hwloc_topology_t topology, char *text)
{
    if (check_tags(check, text) < 0)
        return -1;
    if (hwloc_topology_set_xmlbuffer(topology, check->root, (int)strlen(check->root) + 1) == 0 &&
        hwloc_topology_load(topology) == 0)
        return 0;
    if (check->version == NEWEST_VERSION)
        return too_new(check);
    return fail(check->error, LIBBIND_ERROR_INVALID,
                "hwloc refuses the topology '%s'. To see why, run: HWLOC_XML_VERBOSE=1 "
                "lstopo -i FILE",
                check->name);
}

int xml_load(hwloc_topology_t topology, char *text, size_t length, const char *name,
             struct libbind_error **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t start = strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0;

    start += strspn(text + start, XML_BLANKS);
    if (start == length)
        return fail(error, LIBBIND_ERROR_INVALID, "the topology '%s' is empty. " SAVE_ONE, name);
    if (text[start] != '<')
        return fail(error, LIBBIND_ERROR_INVALID, "'%s' is not XML, so not a topology. " SAVE_ONE,
                    name);

    struct check *check = calloc(1, sizeof *check);
    if (!check)
        return fail_memory(error);
    check->text = text;
    check->name = name;
    check->error = error;

    int result = check_and_load(check, topology, text + start);
    free(check);
    return result;
}
