/* Keeps a discovered node in a directory. No fault here is an error: it only costs speed. */
#pragma once

#include "input/node/source.h"

#include <stdint.h>

#define CACHE_FILE "node"
#define CACHE_LOCK "node.lock"

struct cache {
    int directory; /* -1 if there is none to trust */
    int lock;      /* -1 unless this caller is the one to store the node */
    uint64_t stamp;
};

/* Sums up, cheaply, everything that would make discovery give another result. */
int cache_stamp(const struct source *source, uint64_t *stamp, struct libbind_error **error);

/* Returns the first node for `stamp` in `paths`, directories separated by colons. Without one, it
 * either takes the last one's lock and returns NULL, or waits up to `patience` milliseconds for the
 * caller that has it. The caller closes the cache in any case. */
struct libbind_node *cache_open(struct cache *cache, const char *paths, uint64_t stamp,
                                int patience);

void cache_store(const struct cache *cache, const struct libbind_node *node);
void cache_close(struct cache *cache);
