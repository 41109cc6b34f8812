/* libpsm2's connection to an address on another node, which outlasts the processes there. Call all
 * but the last two functions with the unit's lock.
 *
 * Requests. libpsm2 has one pool of them for all such peers, and spins when it is empty. A request
 * comes back only when its peer acknowledges it, so a dead peer keeps its own for good. Hence a
 * peer may always have one, but more only out of half of the pool.
 *
 * Disconnection. It is the only way to reach the next process at an address, and it is dangerous:
 * a peer that is still sending crashes, every other peer's retransmission timer stops, and further
 * rails stay connected. So it happens only on one rail, to a peer that owes nothing or is known to
 * be dead, and after the other peers' transfers have drained.
 *
 * Successors. An address with a stamp (see struct psm_name) names its process, so the connection
 * stays until another stamp appears. Without one, it is closed soon after its last stream, and a
 * stream that comes sooner first asks whether the same process is still there. */
#pragma once

#include "unit.h"

struct peer;

enum connection_state {
    CONNECTION_CLOSED,
    CONNECTION_OPEN,
    CONNECTION_RELEASED, /* no stream uses it; due at the deadline */
    CONNECTION_DOUBTED,  /* open again if its requests are acknowledged by the deadline */
    CONNECTION_DUE,      /* to be closed, once the others have drained */
    CONNECTION_FAILED,   /* for good: libpsm2 asserts on a second attempt */
};

struct connection {
    SLIST_ENTRY(connection) link;
    struct unit *unit;
    struct peer *peer; /* the latest */
    enum connection_state state;
    int64_t deadline;
    _Atomic unsigned requests; /* not yet acknowledged */
    bool silent;               /* it let a drain time out, and has had no transfer end since */
    bool said_goodbye;         /* to this peer, in one packet that may have been lost */
    void *record;              /* see psm_disconnect() */
};

/* Gives the peer a connection, which the unit keeps. False if out of memory. */
bool connection_new(struct peer *peer);

/* Hands the connection of a dead peer, whose transfers have been failed, to its successor. */
void connection_hand_on(struct connection *connection, struct peer *successor);

/* The peer has gained its first holder, or lost its last. */
void connection_use(struct connection *connection);
void connection_release(struct connection *connection);

/* Whether a transfer can be issued now, or be failed by connection_open(). */
bool connection_has_room(struct connection *connection);

/* Returns whether the peer can be reached. */
bool connection_open(struct connection *connection);

/* Acts on deadlines. */
void connections_check(struct unit *unit);

/* Closes those that are due, if the others have drained. Returns whether it did. */
bool connections_close_due(struct unit *unit);

/* For the end of the process: a peer that is not told refuses the next reader on our context. */
void connections_close_unused(struct unit *unit);

/* While set, the connection to which this thread's requests are counted. */
extern _Thread_local struct connection *connection_in_use
    __attribute__((tls_model("initial-exec")));

/* libpsm2 is to call the second when the request is acknowledged. It may do so in any thread. */
void connection_count_request(struct connection *connection);
void connection_acknowledged(void *connection);
