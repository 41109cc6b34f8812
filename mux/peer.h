/* The other end of some streams: one process at one epid. A unit remembers the latest peer at each
 * epid, since libpsm2 does too. Call all of these with the unit's lock. */
#pragma once

#include "segment.h"
#include "transfer.h"

enum peer_state {
    PEER_NEW,
    PEER_CONNECTED,
    PEER_UNREACHABLE,
    PEER_DEAD,
};

struct peer {
    psm2_epid_t epid;
    uint32_t stamp; /* see struct psm_name */
    struct unit *unit;
    enum peer_state state;
    size_t holders; /* slots of address vectors, and transfers that a stream waits for */
    bool superseded;

    fi_addr_t address;
    uint64_t av_epoch;
    struct connection *connection; /* NULL if local or superseded */

    bool local; /* on this node; the rest of this group is only for those */
    bool dialled;
    bool successor;      /* libpsm2 knows an earlier process by this epid */
    uint16_t generation; /* of its alias, once dialled */
    struct segment segment;
    int64_t trusted_until;

    LIST_ENTRY(peer) busy_link;
    struct transfer_list issued;
    struct transfer_list backlog;
    unsigned load; /* of the issued transfers */
};

/* Holds the process of that name: without a stamp, the one that has the epid now. Returns NULL if
 * out of memory. */
struct peer *peer_find(struct unit *unit, const struct psm_name *name);

void peer_hold(struct peer *peer);

/* May free a superseded peer. */
void peer_release(struct peer *peer);

/* Connects if need be. Returns 0 and sets the peer's address, or a positive error number. */
int peer_reach(struct peer *peer);

/* Fails the transfers of peers on this node that have died, and the last ones of dead peers
 * elsewhere once no disconnection is due. */
void peers_check(struct unit *unit);

/* The same for a peer with no transfers, which peers_check() does not see, before it gets one. */
void peer_check_idle(struct peer *peer);
