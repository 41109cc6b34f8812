/* What mux-writer tells its readers, and what its memory holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NAME_SIZE = 16,
    REGION_SIZE = 2 << 20
};

struct contact {
    uint64_t name[NAME_SIZE / sizeof(uint64_t)];
    uint64_t address;
    uint64_t key;
    uint32_t seed;
};

/* Differs between writers and between offsets. */
static inline unsigned char pattern_byte(uint32_t seed, size_t offset)
{
    return (unsigned char)((((uint32_t)offset + seed * 40503U) * 2654435761U) >> 24);
}

static inline bool holds_pattern(const unsigned char *buffer, size_t length, uint32_t seed,
                                 size_t offset)
{
    for (size_t i = 0; i < length; i++)
        if (buffer[i] != pattern_byte(seed, offset + i))
            return false;
    return true;
}
