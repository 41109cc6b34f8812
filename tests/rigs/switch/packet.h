/* An Omni-Path packet, as far as the chip reads it. */
#pragma once

#include "../fakehfi/wire.h"

#include <endian.h>

enum {
    MAX_PAYLOAD_BYTES = 16384
};

struct header {
    uint16_t lane;
    uint16_t to_lid; /* this and the next two are big endian */
    uint16_t words;  /* the packet's length, in the low 12 bits */
    uint16_t from_lid;
    uint8_t opcode;
    uint8_t unread[6];
    uint8_t to_context;
    uint8_t unread_too[8];
    uint16_t job_key;
    uint8_t rest[30];
};

struct packet {
    uint64_t control; /* for the sending chip: the low 12 bits are the length in 4-byte words */
    struct header header;
    uint8_t payload[MAX_PAYLOAD_BYTES];
};

static inline size_t packet_bytes(uint64_t control)
{
    return (control & 0xfff) * 4;
}

static inline size_t packet_payload_bytes(const struct packet *packet)
{
    return packet_bytes(packet->control) - offsetof(struct packet, payload);
}
