/* The chip's side of one context: it empties the send ring and fills the receive queues. */
#pragma once

#include "../fakehfi/wire.h"

struct chip {
    struct context_memory *memory; /* NULL while the context is closed */
    const char *unit;
    int context;
    uint16_t job_key;
    unsigned sent_blocks;
    unsigned received;
    unsigned eager_buffer;
    unsigned eager_offset;
};

/* Resets the memory of a chip that has just been given it. */
void chip_open(const struct chip *chip);

/* Each is false unless a whole packet has been written: by the program, or by the driver. */
bool chip_take(struct chip *chip, struct packet *packet);
bool chip_take_sdma(const struct chip *chip, struct packet *packet);

/* Returns NULL, or why the packet was dropped. The libraries send such a packet again. */
const char *chip_deliver(struct chip *chip, const struct packet *packet);
