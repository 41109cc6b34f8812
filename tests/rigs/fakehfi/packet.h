/* An Omni-Path packet, as far as the driver and the chip read it. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_PAYLOAD_BYTES = 16384,
    LENGTH_MASK = 0xfff,
};

struct header {
    uint16_t lane;
    uint16_t to_lid; /* this and the next two are big endian */
    uint16_t words;  /* the packet's length */
    uint16_t from_lid;
    uint8_t opcode;
    uint8_t unread[5];
    uint8_t flow; /* in the top five bits */
    uint8_t to_context;
    uint32_t sequence; /* big endian */
    uint32_t target;
    uint16_t job_key;
    uint8_t unread_too[26];
    uint32_t message_offset;
};

/* A header's sequence. In a TID flow, the bits between these two are the flow's generation. */
#define SEQUENCE_WANTS_ACK 0x80000000U
#define SEQUENCE_IN_FLOW 0x7ffU

/* A header's target. If it names a TID, the payload goes straight to that buffer of the receiver's.
 * TIDs come in pairs, and a target names the first, the second or both. */
enum {
    TARGET_OFFSET = 0x7fff,
    TARGET_IS_COARSE = 1 << 15, /* the offset is in 64 bytes, not 4 */
    TARGET_PAIR_SHIFT = 16,
    TARGET_PAIR = 0x3ff << TARGET_PAIR_SHIFT,
    TARGET_FIRST = 1 << 26,
    TARGET_SECOND = 1 << 27,
    TARGET_OMITS_HEADER = 1 << 29,
};

struct packet {
    uint64_t control; /* for the sending chip; it begins with the length in 4-byte words */
    struct header header;
    uint8_t payload[MAX_PAYLOAD_BYTES];
};

static inline size_t packet_bytes(uint64_t control)
{
    return (control & LENGTH_MASK) * 4;
}

static inline size_t packet_payload_bytes(const struct packet *packet)
{
    return packet_bytes(packet->control) - offsetof(struct packet, payload);
}

static inline size_t target_offset(uint32_t target)
{
    return (size_t)(target & TARGET_OFFSET) * (target & TARGET_IS_COARSE ? 64 : 4);
}

static inline bool packet_names_tid(const struct packet *packet)
{
    return packet->header.target & (TARGET_FIRST | TARGET_SECOND);
}
