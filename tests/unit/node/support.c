#include "support.h"

#include "base/text.h"
#include "input/node/cache-format.h"
#include "input/node/source.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int enter_scratch(void **state)
{
    static const char *const variables[] = {"HWLOC_XMLFILE",  "HWLOC_SYNTHETIC",
                                            "HWLOC_FSROOT",   "HWLOC_THISSYSTEM",
                                            "HWLOC_ANYTHING", "HFI_SYSFS_PATH"};
    char *path = strdup("/tmp/libbind-node.XXXXXX");

    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    umask(022);
    *state = path;
    return path && mkdtemp(path) && chmod(path, 0755) == 0 ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

int leave_scratch(void **state)
{
    int result = chdir("/") == 0 ? nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS) : -1;

    free(*state);
    return result;
}

void make_parents(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *parent = strndup(path, (size_t)(slash - path));

        assert_non_null(parent);
        mkdir(parent, 0755);
        free(parent);
    }
}

void put(const char *text, const char *path_format, ...)
{
    struct text path = {0};
    va_list arguments;

    va_start(arguments, path_format);
    text_vadd(&path, path_format, arguments);
    va_end(arguments);
    make_parents(text_string(&path));

    FILE *file = fopen(text_string(&path), "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    text_clear(&path);
}

char *contents(const char *path)
{
    size_t length;
    char *text = read_topology_file(path, 0, &length, NULL);

    assert_non_null(text);
    return text;
}

unsigned open_descriptors(void)
{
    struct pollfd descriptors[64];

    for (int fd = 0; fd < (int)COUNT_OF(descriptors); fd++)
        descriptors[fd] = (struct pollfd){.fd = fd};
    assert_true(poll(descriptors, COUNT_OF(descriptors), 0) >= 0);

    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        count += !(descriptors[i].revents & POLLNVAL);
    return count;
}

static struct libbind_node *checked(struct libbind_node *node, const struct libbind_error *error)
{
    if (!node)
        fail_msg("%s", libbind_error_message(error));
    assert_true(node_is_in_bounds(node));
    return node;
}

struct libbind_node *load(const char *topology)
{
    struct libbind_error *error = NULL;
    struct libbind_node *node = libbind_node_load(topology, &error);

    return checked(node, error);
}

struct libbind_node *discover(const char *cache)
{
    struct libbind_error *error = NULL;
    struct libbind_node *node = libbind_node_discover(cache, &error);

    return checked(node, error);
}

void assert_error(struct libbind_error *error, enum libbind_code code, const char *words)
{
    assert_non_null(error);
    if (!strstr(libbind_error_message(error), words))
        fail_msg("'%s' is not in: %s", words, libbind_error_message(error));
    assert_int_equal(libbind_error_code(error), code);
    libbind_error_free(error);
}

void assert_cpus(const struct libbind_node *node, enum libbind_part part, const char *indexes,
                 const char *expected)
{
    char *list = libbind_node_cpus(node, part, indexes, NULL);

    assert_non_null(list);
    assert_string_equal(list, expected);
    free(list);
}

static void assert_digest(struct text *digest, const char *expected)
{
    assert_string_equal(text_string(digest), expected);
    text_clear(digest);
}

void assert_domains(const struct libbind_node *node, const char *expected)
{
    struct text digest = {0};

    for (unsigned i = 0; i < node->core_count; i++)
        text_add(&digest, "%u", node->cores[i].domain);
    assert_digest(&digest, expected);
}

void assert_core_kinds(const struct libbind_node *node, const char *expected)
{
    struct text digest = {0};

    for (unsigned i = 0; i < node->core_count; i++)
        text_add(&digest, "%c", node->cores[i].kind == CORE_PERFORMANCE ? 'P' : 'E');
    assert_digest(&digest, expected);
}

void assert_memories(const struct libbind_node *node, const char *expected)
{
    static const char *const kinds[] = {"ram", "hbm", "other"};
    struct text digest = {0};

    for (const struct memory *memory = node->memories; memory < node->memories + node->memory_count;
         memory++)
        text_add_item(&digest, "%s%u@%u+%u", kinds[memory->kind], memory->os, memory->cores.first,
                      memory->cores.count);
    assert_digest(&digest, expected);
}

void assert_gpus(const struct libbind_node *node, const char *expected)
{
    static const char *const vendors[] = {"nvidia", "amd", "intel"};
    struct text digest = {0};

    for (unsigned i = 0; i < node->gpu_count; i++) {
        const struct gpu *gpu = &node->gpus[i];

        text_add_item(&digest, "%s%u", vendors[gpu->vendor], gpu->number);
        if (gpu->partition != NONE)
            text_add(&digest, "/%u", gpu->partition);
        text_add(&digest, "@%u+%u", gpu->slot.cores.first, gpu->slot.cores.count);
    }
    assert_digest(&digest, expected);
}

void assert_adapters(const struct libbind_node *node, const char *expected)
{
    static const char *const kinds[] = {"opa", "ib", "slingshot", "efa"};
    struct text digest = {0};

    for (unsigned i = 0; i < node->adapter_count; i++) {
        const struct adapter *adapter = &node->adapters[i];

        text_add_item(&digest, "%s %s", kinds[adapter->kind], adapter->name);
        if (strcmp(adapter->name, adapter->device) != 0)
            text_add(&digest, "=%s", adapter->device);
        if (adapter->port != 1)
            text_add(&digest, ":%u", adapter->port);
        text_add(&digest, "@%u+%u%s%s%s", adapter->slot.cores.first, adapter->slot.cores.count,
                 adapter->active ? "" : " down", adapter->ethernet ? " ethernet" : "",
                 adapter->eligible ? "" : " unlisted");
    }
    assert_digest(&digest, expected);
}

void assert_units(const struct libbind_node *node, const char *expected)
{
    struct text digest = {0};

    for (unsigned i = 0; i < libbind_node_count(node, LIBBIND_PART_UNIT); i++) {
        struct span cores = node->adapters[node->units[i].adapter].slot.cores;

        text_add_item(&digest, "%u/%u@%u+%u%s",
                      libbind_node_unit(node, i, LIBBIND_UNIT_FREE_CONTEXTS),
                      libbind_node_unit(node, i, LIBBIND_UNIT_CONTEXTS), cores.first, cores.count,
                      libbind_node_unit(node, i, LIBBIND_UNIT_ACTIVE) ? "" : " down");
    }
    assert_digest(&digest, expected);
}
