/* The chip's side of one context: it empties the send ring and fills the receive queues. */
#pragma once

#include "packet.h"

struct chip {
    struct context_memory *memory; /* NULL while the context is closed */
    uint16_t job_key;
    unsigned sent_blocks;
    unsigned received;
    unsigned eager_buffer;
    unsigned eager_offset;
};

void chip_open(struct chip *chip, struct context_memory *memory, uint16_t job_key);

/* False unless a whole packet has been written. */
bool chip_take(struct chip *chip, struct packet *packet);

/* Returns NULL, or why the packet was dropped. The libraries send such a packet again. */
const char *chip_deliver(struct chip *chip, const struct packet *packet);
