/* FNV-1a. It notices accidents, not forgery. Its values are stored in LIBBIND_SET and in claims, so
 * it must not change. */
#pragma once

#include <stdint.h>
#include <string.h>

struct hash {
    uint64_t value;
    uint64_t prime;
};

#define HASH_64 ((struct hash){0xcbf29ce484222325, 0x100000001b3})
#define HASH_32 ((struct hash){0x811c9dc5, 0x1000193}) /* of whose value the low 32 bits count */

static inline struct hash hash_bytes(struct hash hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash.value = (hash.value ^ ((const unsigned char *)bytes)[i]) * hash.prime;
    return hash;
}

static inline struct hash hash_string(struct hash hash, const char *string)
{
    return hash_bytes(hash, string, strlen(string));
}
