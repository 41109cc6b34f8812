#include "connection.h"

#include "peer.h"
#include "refuse.h"

#include <inttypes.h>
#include <stdlib.h>

/* Long enough for a peer to have asked us, after 160 ms, to acknowledge its last replies: it would
 * never get those buffers back. Shorter than the second for which a closing peer waits for us. */
#define LINGER_TIME (300 * MILLISECOND)

/* By now libpsm2 has asked a peer four times what it has missed. One that is only stalled will find
 * those questions when it resumes, and so needs no timer. */
#define DRAIN_TIME (2 * SECOND)

/* A peer may take this part of what is left to share. */
enum {
    SHARE_DIVISOR = 4
};

_Thread_local struct connection *connection_in_use;

void connection_count_request(struct connection *connection)
{
    connection->requests++;
    connection->unit->remote.requests++;
}

void connection_acknowledged(void *argument)
{
    struct connection *connection = argument;

    connection->requests--;
    connection->unit->remote.requests--;
    connection->unit->backlog_can_move = true;
}

static bool pool_is_empty(const struct unit *unit)
{
    return unit->remote.requests >= unit->psm.request_pool;
}

bool connection_new(struct peer *peer)
{
    struct connection *connection = malloc(sizeof(*connection));

    if (!connection)
        return false;
    *connection = (struct connection){.unit = peer->unit, .peer = peer};
    SLIST_INSERT_HEAD(&peer->unit->remote.connections, connection, link);
    peer->connection = connection;
    return true;
}

static void set_deadline(struct connection *connection, enum connection_state state, int64_t delay)
{
    connection->state = state;
    connection->deadline = monotonic_now() + delay;
    connection->unit->remote.unsettled = true;
    pthread_cond_signal(&connection->unit->in_use);
}

static void make_due(struct connection *connection)
{
    struct remote_peers *remote = &connection->unit->remote;

    connection->state = CONNECTION_DUE;
    if (!remote->drain_deadline)
        remote->drain_deadline = monotonic_now() + DRAIN_TIME;
}

static bool is_connected(const struct connection *connection)
{
    return connection->state != CONNECTION_CLOSED && connection->state != CONNECTION_FAILED;
}

static bool can_close(const struct connection *connection)
{
    return !connection->unit->psm.has_rails && TAILQ_EMPTY(&connection->peer->issued);
}

void connection_hand_on(struct connection *connection, struct peer *successor)
{
    connection->peer->connection = NULL;
    connection->peer = successor;
    successor->connection = connection;
    if (!is_connected(connection))
        return;
    if (can_close(connection))
        make_due(connection);
    else
        connection->state = CONNECTION_FAILED;
}

void connection_use(struct connection *connection)
{
    struct unit *unit = connection->unit;

    if (!is_connected(connection) || connection->state == CONNECTION_DUE || connection->peer->stamp)
        return;
    /* Any request will do for a question, and each would be lost to a dead peer. */
    if (connection->requests == 0 && !pool_is_empty(unit)) {
        connection_count_request(connection);
        psm_ping(&unit->psm, connection->peer->epid, connection_acknowledged, connection);
    }
    set_deadline(connection, CONNECTION_DOUBTED, unit->psm.connect_timeout);
}

void connection_release(struct connection *connection)
{
    if (is_connected(connection) && connection->state != CONNECTION_DUE &&
        !connection->peer->stamp && !connection->unit->psm.has_rails)
        set_deadline(connection, CONNECTION_RELEASED, LINGER_TIME);
}

bool connection_has_room(struct connection *connection)
{
    const struct unit *unit = connection->unit;
    unsigned own = connection->requests;

    if (connection->state == CONNECTION_FAILED)
        return true;
    if (connection->state == CONNECTION_DOUBTED && own == 0)
        connection->state = CONNECTION_OPEN;
    if (connection->state == CONNECTION_DOUBTED || unit->remote.drain_deadline ||
        pool_is_empty(unit))
        return false;
    return own == 0 || unit->remote.requests + own * SHARE_DIVISOR < unit->psm.request_pool / 2;
}

static bool dial(struct connection *connection)
{
    const struct psm *psm = &connection->unit->psm;
    psm2_epid_t epid = connection->peer->epid;

    /* A peer that missed our goodbye would accept the call, and then ignore all that we send. */
    if (connection->said_goodbye &&
        !(psm_connect(psm, epid, NULL) && psm_disconnect_in_order(psm, epid)))
        return false;
    return psm_connect(psm, epid, connection->record);
}

bool connection_open(struct connection *connection)
{
    if (connection->state == CONNECTION_CLOSED)
        connection->state = dial(connection) ? CONNECTION_OPEN : CONNECTION_FAILED;
    connection->silent = false;
    connection->unit->remote.empty_since = 0;
    return connection->state != CONNECTION_FAILED;
}

static void check_deadline(struct connection *connection, int64_t now)
{
    struct peer *peer = connection->peer;

    if (connection->state == CONNECTION_DOUBTED && connection->requests == 0)
        connection->state = CONNECTION_OPEN;
    if (connection->state != CONNECTION_RELEASED && connection->state != CONNECTION_DOUBTED)
        return;
    connection->unit->remote.unsettled = true;
    if (connection->state == CONNECTION_RELEASED && !can_close(connection))
        connection->deadline = now + LINGER_TIME;
    if (now < connection->deadline)
        return;
    if (can_close(connection)) {
        make_due(connection);
    } else if (!TAILQ_EMPTY(&peer->backlog)) {
        say("the peer at epid %#" PRIx64 " still owes a closed stream's reads, so its new stream "
            "fails. If writers are killed and replaced, run them with streams=auto.",
            peer->epid);
        transfers_fail_backlog(peer, FI_EHOSTUNREACH);
    }
}

/* A peer that has requests of its own is stalled, and its transfers would wait anyway. */
static void fail_starved(struct unit *unit)
{
    struct connection *connection;

    SLIST_FOREACH(connection, &unit->remote.connections, link)
    {
        if (connection->requests > 0 || TAILQ_EMPTY(&connection->peer->backlog))
            continue;
        SAY_ONCE("dead or stalled writers hold all %u of libpsm2's requests, so reads fail. "
                 "Restart the reader with a larger PSM2_NUM_SEND_BUFFERS; a third of it counts.",
                 unit->psm.request_pool);
        transfers_fail_backlog(connection->peer, ENOBUFS);
    }
}

void connections_check(struct unit *unit)
{
    struct remote_peers *remote = &unit->remote;
    struct connection *connection;
    int64_t now = monotonic_now();

    remote->unsettled = false;
    SLIST_FOREACH(connection, &remote->connections, link)
    check_deadline(connection, now);

    if (!pool_is_empty(unit))
        remote->empty_since = 0;
    else if (!remote->empty_since)
        remote->empty_since = now;
    else if (now - remote->empty_since > unit->psm.connect_timeout)
        fail_starved(unit);
}

static void hang_up(struct connection *connection)
{
    /* The pool does not get these requests back. */
    if (psm_disconnect(&connection->unit->psm, connection->peer->epid, &connection->record))
        connection->requests = 0;
    connection->state = CONNECTION_CLOSED;
    connection->said_goodbye = true;
}

static bool needs_timer(const struct connection *connection)
{
    return connection->state != CONNECTION_DUE && !connection->silent &&
           (connection->requests > 0 || !TAILQ_EMPTY(&connection->peer->issued));
}

static bool has_drained(const struct unit *unit)
{
    const struct connection *connection;

    SLIST_FOREACH(connection, &unit->remote.connections, link)
    if (needs_timer(connection))
        return false;
    return true;
}

bool connections_close_due(struct unit *unit)
{
    struct remote_peers *remote = &unit->remote;
    struct connection *connection;

    if (!remote->drain_deadline || (!has_drained(unit) && monotonic_now() < remote->drain_deadline))
        return false;
    /* The vector caches pointers to connections. */
    if (unit_renew_av(unit) != 0)
        return false;
    SLIST_FOREACH(connection, &remote->connections, link)
    {
        connection->silent |= needs_timer(connection);
        if (connection->state == CONNECTION_DUE)
            hang_up(connection);
    }
    remote->drain_deadline = 0;
    unit->backlog_can_move = true;
    return true;
}

void connections_close_unused(struct unit *unit)
{
    struct connection *connection;

    if (unit_renew_av(unit) != 0)
        return;
    SLIST_FOREACH(connection, &unit->remote.connections, link)
    if (is_connected(connection) && connection->peer->holders == 0 && can_close(connection))
        hang_up(connection);
}
