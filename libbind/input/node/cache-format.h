/* A node's tables as bytes, for the same build on the same machine. These functions do no I/O. */
#pragma once

#include "input/node/node.h"

#include <stdint.h>

enum {
    MAX_CACHE_BYTES = 8 << 20, /* twice the distances between MAX_MEMORY_NODES */
};

/* Returns bytes for the caller to free, or NULL for lack of memory. */
void *cache_encode(const struct libbind_node *node, uint64_t stamp, size_t *size);

/* Returns a node that is not live, or NULL if the bytes are damaged, another stamp's, or there is
 * no memory. */
struct libbind_node *cache_decode(const void *bytes, size_t size, uint64_t stamp);

/* Sets the checksum, which covers the stamp too. A fuzzer calls this to reach what lies behind. */
void cache_seal(void *bytes, size_t size, uint64_t stamp);

/* Says whether every index in the tables is inside its table, and every string ends. */
bool node_is_in_bounds(const struct libbind_node *node);
