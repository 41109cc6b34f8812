/* A wire joins stand-in units. It is one sparse file that the switch and every holder of a context
 * map: a directory, then the chip's memory for each context of each LID. A unit is on a wire when
 * its sysfs directory has a link to that file. */
#pragma once

#include "packet.h"

#include <rdma/hfi/hfi1_user.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIRE_LINK ".wire"

enum {
    WIRE_LIDS = 32,
    /* The kernel keeps a unit's first contexts for itself. */
    FIRST_USER_CONTEXT = 3,
    USER_CONTEXTS = 160,
    PAGE_BYTES = 4096,
    SEND_BLOCKS = 256,
    BLOCK_BYTES = 64,
    BLOCK_WORDS = BLOCK_BYTES / sizeof(uint64_t),
    HEADER_BYTES = 56,
    HEADER_ENTRIES = 2048,
    EAGER_BUFFERS = 32,
    EAGER_BYTES = 65536,
    DMA_PACKETS = 32,
    TIDS = 256,
    FLOWS = 32,
};

struct header_entry {
    uint8_t unused[64];
    uint8_t header[HEADER_BYTES];
    _Atomic uint64_t flags;
};

/* The header queue's are in 4-byte words, and the eager queue's in buffers. */
struct registers {
    _Atomic uint64_t header_tail;
    _Atomic uint64_t header_head;
    _Atomic uint64_t eager_tail;
    _Atomic uint64_t eager_head;
    uint64_t unused[ur_rcvtidflowtable - ur_rcvegroffsettail];
    _Atomic uint64_t flows[FLOWS];
};

/* Counts of the packets that the driver has cut for one process. */
struct dma_queue {
    _Atomic uint32_t written;
    _Atomic uint32_t taken;
};

struct tid {
    _Atomic int owner; /* 0, or the subcontext plus 1 */
    uint32_t bytes;
    uint64_t address;
};

/* The driver lets the holder of a context map the parts that begin on a page. */
struct context_memory {
    alignas(PAGE_BYTES) _Atomic uint64_t credits;
    alignas(PAGE_BYTES) struct registers registers;
    struct dma_queue dma_queues[HFI1_MAX_SHARED_CTXTS];
    struct tid tids[TIDS];
    /* Two views of one ring: a packet's first block is written to the former, the rest to the
     * latter. */
    alignas(PAGE_BYTES) volatile uint64_t send_starts[SEND_BLOCKS * BLOCK_WORDS];
    alignas(PAGE_BYTES) volatile uint64_t send_payload[SEND_BLOCKS * BLOCK_WORDS];
    alignas(PAGE_BYTES) struct header_entry headers[HEADER_ENTRIES];
    alignas(PAGE_BYTES) uint8_t eager[EAGER_BUFFERS][EAGER_BYTES];
    struct packet dma_packets[HFI1_MAX_SHARED_CTXTS][DMA_PACKETS];
};

struct wire_directory {
    _Atomic uint32_t doorbell; /* a futex, on which the switch sleeps */
    _Atomic uint32_t is_running;
    _Atomic uint32_t loss_per_thousand;
    _Atomic uint32_t packets_to_lose;
    _Atomic uint64_t carried;
    _Atomic uint64_t lost;    /* on request */
    _Atomic uint64_t dropped; /* for a full queue, a closed context or a wrong job key */
    _Atomic uint64_t sdma;    /* sent that way */
    _Atomic uint64_t tid;     /* carried to a registered buffer */
    struct opening {
        _Atomic uint32_t is_asked; /* set by the driver, and cleared by the switch when done */
        uint32_t job_key;
    } openings[WIRE_LIDS][USER_CONTEXTS];
};

/* LID 0 is never used. Contexts are counted from the first user context. */
struct wire {
    struct wire_directory directory;
    struct context_memory contexts[WIRE_LIDS][USER_CONTEXTS];
};

bool wire_is_connected(const char *unit);

/* The driver makes it from the uid alone, so steps with different UUIDs can talk. */
uint16_t wire_job_key(void);

/* Has the switch reset the context, if the unit is on a wire. Returns 0 or an errno value. */
int wire_open_context(const char *unit, int context);

struct wire_directory *wire_map_directory(const char *unit);

/* Maps a part of struct context_memory. Both return as mmap() does. */
void *wire_map_context(const char *unit, int context, size_t offset, size_t length);

void wire_wake_switch(struct wire_directory *directory);
