#include "chip.h"

#include "flow.h"

#include <string.h>

/* Writing to the send ring rings no bell. So the ring is kept full of this word, and a packet is
 * whole once none of its words holds it. A payload that holds it would stall its context. */
static const uint64_t UNWRITTEN = 0x9e3779b97f4a7c15;

enum {
    RING_WORDS = SEND_BLOCKS * BLOCK_WORDS,
    CREDIT_MODULUS = 2048,
    ENTRY_WORDS = sizeof(struct header_entry) / 4,
    /* The libraries know a new entry by its sequence number, which runs from 1 to this. */
    LAST_SEQUENCE = 13,
};

/* Where the fields of an entry's flags begin. */
enum {
    FLAG_TYPE = 12,
    FLAG_HAS_PAYLOAD = 15,
    FLAG_EAGER_BUFFER = 16,
    FLAG_SEQUENCE = 28,
    FLAG_EAGER_BLOCK = 32,
    FLAG_HEADER_OFFSET = 44,
    FLAG_OUT_OF_ORDER = 57,
    FLAG_STALE = 58,
};

enum {
    TYPE_EAGER = 1
};

void chip_open(const struct chip *chip)
{
    struct context_memory *memory = chip->memory;

    memset(memory, 0, offsetof(struct context_memory, eager));
    for (unsigned i = 0; i < RING_WORDS; i++)
        memory->send_starts[i] = memory->send_payload[i] = UNWRITTEN;
}

/* The place of a word of the next packet. */
static volatile uint64_t *send_word(const struct chip *chip, size_t index)
{
    struct context_memory *memory = chip->memory;
    volatile uint64_t *ring = index < BLOCK_WORDS ? memory->send_starts : memory->send_payload;

    return &ring[((size_t)chip->sent_blocks * BLOCK_WORDS + index) % RING_WORDS];
}

static unsigned count_blocks(size_t bytes)
{
    return (unsigned)((bytes + BLOCK_BYTES - 1) / BLOCK_BYTES);
}

bool chip_take(struct chip *chip, struct packet *packet)
{
    uint64_t control = *send_word(chip, 0);

    if (control == UNWRITTEN || packet_bytes(control) < offsetof(struct packet, payload))
        return false;

    unsigned blocks = count_blocks(packet_bytes(control));
    size_t words = (size_t)blocks * BLOCK_WORDS;
    for (size_t i = 0; i < words; i++) {
        uint64_t word = *send_word(chip, i);

        if (word == UNWRITTEN)
            return false;
        memcpy((char *)packet + i * sizeof word, &word, sizeof word);
    }
    for (size_t i = 0; i < words; i++)
        *send_word(chip, i) = UNWRITTEN;
    chip->sent_blocks += blocks;
    chip->memory->credits = chip->sent_blocks % CREDIT_MODULUS;
    return true;
}

bool chip_take_sdma(const struct chip *chip, struct packet *packet)
{
    for (int sharer = 0; sharer < HFI1_MAX_SHARED_CTXTS; sharer++) {
        struct dma_queue *queue = &chip->memory->dma_queues[sharer];

        if (queue->taken == queue->written)
            continue;
        const struct packet *next = &chip->memory->dma_packets[sharer][queue->taken % DMA_PACKETS];
        memcpy(packet, next, packet_bytes(next->control));
        queue->taken++;
        return true;
    }
    return false;
}

/* Returns the flags that say where the payload is, or 0 if there is no room. */
static uint64_t store_eager(struct chip *chip, const struct packet *packet)
{
    struct context_memory *memory = chip->memory;
    size_t bytes = packet_payload_bytes(packet);

    if (chip->eager_offset + bytes > EAGER_BYTES) {
        unsigned next = (chip->eager_buffer + 1) % EAGER_BUFFERS;

        if (next == (uint32_t)memory->registers.eager_head)
            return 0;
        memory->registers.eager_tail = chip->eager_buffer = next;
        chip->eager_offset = 0;
    }

    uint64_t block = chip->eager_offset / BLOCK_BYTES;
    memcpy(&memory->eager[chip->eager_buffer][chip->eager_offset], packet->payload, bytes);
    chip->eager_offset += count_blocks(bytes) * BLOCK_BYTES;
    return 1 << FLAG_HAS_PAYLOAD | chip->eager_buffer << FLAG_EAGER_BUFFER |
           block << FLAG_EAGER_BLOCK;
}

static void store_header(struct chip *chip, const struct header *header, uint64_t flags)
{
    struct header_entry *entry = &chip->memory->headers[chip->received % HEADER_ENTRIES];
    uint64_t sequence = chip->received % LAST_SEQUENCE + 1;
    uint64_t offset = offsetof(struct header_entry, header) / 4;

    memcpy(entry->header, header, sizeof *header);
    entry->flags = flags | (be16toh(header->words) & LENGTH_MASK) | sequence << FLAG_SEQUENCE |
                   offset << FLAG_HEADER_OFFSET;
    chip->received++;
    chip->memory->registers.header_tail = (uint64_t)(chip->received % HEADER_ENTRIES) * ENTRY_WORDS;
}

static const char *deliver_to_tid(struct chip *chip, const struct packet *packet)
{
    enum flow_result result = flow_receive(chip, packet);

    if (result == FLOW_UNWANTED)
        return "no such flow or TID";
    if (result != FLOW_SILENT)
        store_header(chip, &packet->header,
                     (uint64_t)(result == FLOW_OUT_OF_ORDER) << FLAG_OUT_OF_ORDER |
                         (uint64_t)(result == FLOW_STALE) << FLAG_STALE);
    return result == FLOW_STALE ? "a stale flow" : NULL;
}

const char *chip_deliver(struct chip *chip, const struct packet *packet)
{
    uint64_t place = 0;

    if (!chip->memory)
        return "the context is closed";
    if (packet->header.job_key != chip->job_key)
        return "wrong job key";
    if ((chip->received + 1) % HEADER_ENTRIES * ENTRY_WORDS ==
        (uint32_t)chip->memory->registers.header_head)
        return "the header queue is full";
    if (packet_names_tid(packet))
        return deliver_to_tid(chip, packet);
    if (packet_payload_bytes(packet) > 0) {
        place = store_eager(chip, packet);
        if (!place)
            return "the eager queue is full";
    }
    store_header(chip, &packet->header, place | TYPE_EAGER << FLAG_TYPE);
    return NULL;
}
