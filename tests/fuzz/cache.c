/* The cache is a binary file of one build, so an input is a list of changes to a good one: a byte
 * that chooses the node, one that chooses a part, then two bytes of offset and a value for each
 * change. The input is also tried as a whole file. With its checksum mended a changed file promises
 * only that its indexes are in bounds, so they are followed and nothing is planned. */
#include "fuzz.h"

#include "input/node/cache-format.h"

#include <stdlib.h>
#include <string.h>

enum {
    STAMP = 7
};

static void try_file(void *bytes, size_t size, unsigned choice)
{
    cache_seal(bytes, size, STAMP);
    REQUIRE(!cache_decode(bytes, size, STAMP + 1));

    struct libbind_node *node = cache_decode(bytes, size, STAMP);
    if (node) {
        free(libbind_node_cpus(node, choice % (LIBBIND_PART_UNIT + 1), "0", NULL));
        for (unsigned i = 0; i < node->gpu_count; i++)
            node_distance(node, node->gpus[i].slot.cores, (struct span){0, 1});
        REQUIRE(libbind_node_set_adapters(node, "*", NULL) == 0);
    }
    libbind_node_free(node);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    size_t length;
    uint8_t *changed = cache_encode(small_node(data[0]), STAMP, &length);
    uint8_t *whole = malloc(size);

    REQUIRE(changed && whole);
    for (size_t i = 2; i + 2 < size; i += 3)
        changed[(size_t)(data[i] | data[i + 1] << 8) % length] = data[i + 2];
    try_file(changed, length, data[1]);
    try_file(memcpy(whole, data, size), size, data[1]);
    free(whole);
    free(changed);
    return 0;
}
