#include "input/node/cache-format.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    FORMAT = 2 /* raise it whenever a table's layout or meaning changes */
};

enum table {
    CPUS,
    CORES,
    MEMORIES,
    DISTANCES,
    GPUS,
    ADAPTERS,
    UNITS,
    TABLE_COUNT,
};

static const size_t entry_sizes[TABLE_COUNT] = {
    sizeof(struct cpu), sizeof(struct core),    sizeof(struct memory), sizeof(unsigned),
    sizeof(struct gpu), sizeof(struct adapter), sizeof(struct unit),
};

/* The tables follow it, in order. */
struct header {
    uint64_t checksum;
    uint32_t format;
    uint32_t package_count;
    uint32_t domain_count;
    uint32_t counts[TABLE_COUNT];
};

static uint64_t total_size(const struct header *header)
{
    uint64_t size = sizeof *header;

    for (enum table table = 0; table < TABLE_COUNT; table++)
        size += (uint64_t)header->counts[table] * entry_sizes[table];
    return size;
}

static uint64_t checksum_of(const void *bytes, size_t size, uint64_t stamp)
{
    struct hash hash = hash_bytes(HASH_64, &stamp, sizeof stamp);

    hash = hash_bytes(hash, entry_sizes, sizeof entry_sizes);
    return hash_bytes(hash, (const char *)bytes + sizeof(uint64_t), size - sizeof(uint64_t)).value;
}

void cache_seal(void *bytes, size_t size, uint64_t stamp)
{
    if (size < sizeof(struct header))
        return;

    uint64_t checksum = checksum_of(bytes, size, stamp);
    memcpy(bytes, &checksum, sizeof checksum);
}

/* An adapter ends in padding, which may hold anything of root's. */
static void clear_padding(char *adapters, unsigned count)
{
    size_t used = offsetof(struct adapter, eligible) + sizeof(bool);

    for (unsigned i = 0; i < count; i++)
        memset(adapters + i * sizeof(struct adapter) + used, 0, sizeof(struct adapter) - used);
}

void *cache_encode(const struct libbind_node *node, uint64_t stamp, size_t *size)
{
    const void *tables[TABLE_COUNT] = {node->cpus, node->cores,    node->memories, node->distances,
                                       node->gpus, node->adapters, node->units};
    struct header header = {
        .format = FORMAT,
        .package_count = node->package_count,
        .domain_count = node->domain_count,
        .counts = {node->cpu_count, node->core_count, node->memory_count,
                   node->distances ? node->memory_count * node->memory_count : 0, node->gpu_count,
                   node->adapter_count, node->unit_count},
    };
    char *bytes = malloc(*size = (size_t)total_size(&header));

    if (!bytes)
        return NULL;

    char *at = mempcpy(bytes, &header, sizeof header);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        size_t table_size = header.counts[table] * entry_sizes[table];

        if (table_size)
            memcpy(at, tables[table], table_size);
        if (table == ADAPTERS)
            clear_padding(at, node->adapter_count);
        at += table_size;
    }
    cache_seal(bytes, *size, stamp);
    return bytes;
}

static bool copy_tables(struct libbind_node *node, const struct header *header, const char *at)
{
    void *tables[TABLE_COUNT] = {0};
    bool complete = true;

    for (enum table table = 0; table < TABLE_COUNT; table++) {
        size_t size = header->counts[table] * entry_sizes[table];

        if (size && (tables[table] = malloc(size)))
            memcpy(tables[table], at, size);
        else if (size)
            complete = false;
        at += size;
    }
    *node = (struct libbind_node){
        .cpus = tables[CPUS],
        .cpu_count = header->counts[CPUS],
        .cores = tables[CORES],
        .core_count = header->counts[CORES],
        .package_count = header->package_count,
        .domain_count = header->domain_count,
        .memories = tables[MEMORIES],
        .memory_count = header->counts[MEMORIES],
        .distances = tables[DISTANCES],
        .gpus = tables[GPUS],
        .gpu_count = header->counts[GPUS],
        .adapters = tables[ADAPTERS],
        .adapter_count = header->counts[ADAPTERS],
        .units = tables[UNITS],
        .unit_count = header->counts[UNITS],
    };
    return complete;
}

struct libbind_node *cache_decode(const void *bytes, size_t size, uint64_t stamp)
{
    struct header header;

    if (size < sizeof header)
        return NULL;
    memcpy(&header, bytes, sizeof header);

    uint64_t memories = header.counts[MEMORIES];
    if (header.format != FORMAT || total_size(&header) != size ||
        (header.counts[DISTANCES] && header.counts[DISTANCES] != memories * memories) ||
        header.checksum != checksum_of(bytes, size, stamp))
        return NULL;

    struct libbind_node *node = malloc(sizeof *node);
    if (node && copy_tables(node, &header, (const char *)bytes + sizeof header) &&
        node_is_in_bounds(node))
        return node;
    libbind_node_free(node);
    return NULL;
}
