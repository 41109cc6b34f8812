#include "peer.h"

#include "connection.h"
#include "refuse.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* libpsm2 numbers an endpoint's local peers in 16 bits. The rest is for those that call us. */
enum {
    MOST_LOCAL_CONNECTIONS = 60000
};

/* How long a local peer that was seen alive is taken to be so. */
#define TRUST_TIME (100 * MILLISECOND)

static int compare_epids(const void *left, const void *right)
{
    psm2_epid_t a = ((const struct peer *)left)->epid;
    psm2_epid_t b = ((const struct peer *)right)->epid;

    return (a > b) - (a < b);
}

void peer_hold(struct peer *peer)
{
    peer->holders++;
}

/* A local peer stays connected: saying goodbye waits for its answer and holds up every stream. */
void peer_release(struct peer *peer)
{
    if (--peer->holders > 0)
        return;
    if (peer->superseded)
        free(peer);
    else if (peer->connection)
        connection_release(peer->connection);
}

static void bury(struct peer *peer)
{
    if (peer->state == PEER_DEAD)
        return;
    peer->state = PEER_DEAD;
    /* What a peer on another node sent can still arrive, until it has been disconnected. */
    transfers_fail(peer, peer->local);
    if (peer->generation > 0)
        segment_unmap(segment_alias(peer->epid, peer->generation));
}

static bool can_send_no_more(struct peer *peer)
{
    if (peer->local)
        return segment_is_dead(&peer->segment, peer->epid);
    return peer->state == PEER_DEAD && !peer->unit->remote.drain_deadline;
}

void peers_check(struct unit *unit)
{
    struct peer *next;

    for (struct peer *peer = LIST_FIRST(&unit->busy); peer; peer = next) {
        next = LIST_NEXT(peer, busy_link);
        if (!can_send_no_more(peer))
            continue;
        peer_hold(peer);
        if (peer->local)
            bury(peer);
        else
            transfers_fail(peer, true);
        /* That has collected completions, which may take any peer off the list. */
        next = LIST_FIRST(&unit->busy);
        peer_release(peer);
    }
}

/* A killed peer's successor takes over its segment, and would crash on a request left there. */
void peer_check_idle(struct peer *peer)
{
    struct timespec now;

    if (!peer->local || peer->state != PEER_CONNECTED)
        return;
    /* This runs for every read, so it takes the cheapest clock. */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (to_nanoseconds(now) < peer->trusted_until)
        return;
    peer->trusted_until = to_nanoseconds(now) + TRUST_TIME;
    if (segment_is_dead(&peer->segment, peer->epid))
        bury(peer);
}

static struct peer *new_peer(const struct peer *model)
{
    struct peer *peer = malloc(sizeof(*peer));

    if (!peer)
        return NULL;
    *peer = *model;
    TAILQ_INIT(&peer->issued);
    TAILQ_INIT(&peer->backlog);
    return peer;
}

static struct peer *add_peer(const struct peer *model)
{
    struct peer *peer = new_peer(model);

    if (peer && tsearch(peer, &model->unit->peers, compare_epids) &&
        (peer->local || connection_new(peer)))
        return peer;
    tdelete(model, &model->unit->peers, compare_epids);
    free(peer);
    return NULL;
}

static struct peer *replace_peer(struct peer **slot, const struct peer *model)
{
    struct peer *old = *slot;
    struct peer *peer = new_peer(model);

    if (!peer)
        return NULL;
    peer->successor = old->successor || old->dialled;
    *slot = peer;
    bury(old);
    if (old->connection)
        connection_hand_on(old->connection, peer);
    old->superseded = true;
    if (old->holders == 0)
        free(old);
    unit_renew_av(peer->unit);
    return peer;
}

static bool succeeds(const struct peer *now, const struct peer *before)
{
    if (now->local)
        return segment_succeeds(&now->segment, &before->segment);
    return now->stamp != before->stamp;
}

struct peer *peer_find(struct unit *unit, const struct psm_name *name)
{
    struct peer model = {.epid = name->epid, .stamp = name->stamp, .unit = unit};
    struct peer **slot = tfind(&model, &unit->peers, compare_epids);
    struct peer *peer;

    model.local = psm_is_on_this_node(&unit->psm, model.epid);
    if (model.local)
        model.segment = segment_find(model.epid);

    if (!slot) {
        peer = add_peer(&model);
    } else if (psm_stamp_is_earlier(model.stamp, (*slot)->stamp)) {
        /* This address has arrived after its successor's. */
        model.state = PEER_DEAD;
        model.superseded = true;
        peer = new_peer(&model);
    } else if (succeeds(&model, *slot)) {
        peer = replace_peer(slot, &model);
    } else {
        peer = *slot;
    }
    if (!peer)
        return NULL;

    if (peer->state == PEER_UNREACHABLE)
        peer->state = PEER_NEW;
    if (peer->connection && peer->holders == 0)
        connection_use(peer->connection);
    peer_hold(peer);
    return peer;
}

static bool connect_local(struct peer *peer)
{
    /* Counted over all units, since an alias must name one mapping of the process. */
    static _Atomic uint64_t connections;

    if (peer->segment.pid == 0 || segment_is_dead(&peer->segment, peer->epid))
        return false;
    if (!peer->dialled) {
        uint64_t number = ++connections;

        if (number > MOST_LOCAL_CONNECTIONS) {
            SAY_ONCE("libpsm2 has no room for more than %d writers on the reader's own node. "
                     "Restart the reader.",
                     MOST_LOCAL_CONNECTIONS);
            return false;
        }
        peer->generation = peer->successor ? number : 0;
        peer->dialled = true;
    }
    return segment_connect(&peer->unit->psm, peer->epid, peer->generation);
}

static void connect_peer(struct peer *peer)
{
    bool connected = peer->local ? connect_local(peer) : connection_open(peer->connection);

    peer->state = connected ? PEER_CONNECTED : PEER_UNREACHABLE;
    if (!connected)
        say("the peer at epid %#" PRIx64 " does not answer, so its stream fails. "
            "If it is only slow, raise FI_PSM2_CONN_TIMEOUT.",
            peer->epid);
}

int peer_reach(struct peer *peer)
{
    struct unit *unit = peer->unit;

    /* A connection to another node may have been closed since the last transfer. */
    if (peer->state == PEER_NEW || (peer->state == PEER_CONNECTED && !peer->local))
        connect_peer(peer);
    if (peer->state != PEER_CONNECTED)
        return peer->state == PEER_DEAD ? FI_EHOSTDOWN : FI_EHOSTUNREACH;
    if (peer->av_epoch != unit->av_epoch) {
        struct psm_name name = {.epid = segment_alias(peer->epid, peer->generation)};

        if (fi_av_insert(unit->av, &name, 1, &peer->address, 0, NULL) != 1)
            return FI_ENOMEM;
        peer->av_epoch = unit->av_epoch;
    }
    return 0;
}
