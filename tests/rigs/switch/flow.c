#include "flow.h"

#include "../fakehfi/unit.h"

#include <sys/param.h>
#include <sys/uio.h>

/* A flow's register has the next sequence number, and then these. */
#define MAY_OMIT_HEADERS (UINT64_C(1) << 33)
#define REPORTS_STALE (UINT64_C(1) << 35)

static bool write_to_holder(const struct chip *chip, const struct tid *tid, size_t offset,
                            struct iovec from)
{
    pid_t holder = unit_find_signer(chip->unit, (struct slot){chip->context, tid->owner - 1});
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
    struct iovec to = {(void *)(tid->address + offset), from.iov_len};

    return process_vm_writev(holder, &from, 1, &to, 1, 0) == (ssize_t)from.iov_len;
}

/* A target that names both TIDs of a pair takes them for one buffer. */
static bool store_payload(const struct chip *chip, const struct packet *packet)
{
    uint32_t target = packet->header.target;
    unsigned pair = (target & TARGET_PAIR) >> TARGET_PAIR_SHIFT;
    unsigned first = 2 * pair + !(target & TARGET_FIRST);
    unsigned last = 2 * pair + !!(target & TARGET_SECOND);
    size_t offset = target_offset(target);
    size_t bytes = packet_payload_bytes(packet);
    size_t done = 0;

    for (unsigned index = first; index <= last && index < TIDS && done < bytes; index++) {
        const struct tid *tid = &chip->memory->tids[index];

        if (!tid->owner)
            return false;
        if (offset >= tid->bytes) {
            offset -= tid->bytes;
            continue;
        }
        struct iovec part = {(void *)&packet->payload[done],
                             MIN(bytes - done, tid->bytes - offset)};
        if (!write_to_holder(chip, tid, offset, part))
            return false;
        done += part.iov_len;
        offset = 0;
    }
    return done == bytes;
}

enum flow_result flow_receive(const struct chip *chip, const struct packet *packet)
{
    _Atomic uint64_t *flow = &chip->memory->registers.flows[packet->header.flow >> 3];
    uint64_t state = *flow;
    uint32_t difference = (be32toh(packet->header.sequence) ^ state) & ~SEQUENCE_WANTS_ACK;

    if (difference & ~SEQUENCE_IN_FLOW)
        return state & REPORTS_STALE ? FLOW_STALE : FLOW_UNWANTED;
    if (!store_payload(chip, packet))
        return FLOW_UNWANTED;
    if (difference)
        return FLOW_OUT_OF_ORDER;

    bool is_silent = state & MAY_OMIT_HEADERS && packet->header.target & TARGET_OMITS_HEADER;
    uint64_t next = (state & ~(uint64_t)SEQUENCE_IN_FLOW) | ((state + 1) & SEQUENCE_IN_FLOW);
    /* Unless the receiver has just written it. */
    atomic_compare_exchange_strong(flow, &state, next);
    return is_silent ? FLOW_SILENT : FLOW_IN_ORDER;
}
