#include "transfer.h"

#include "connection.h"
#include "cq.h"
#include "endpoint.h"
#include "peer.h"
#include "refuse.h"

#include <stdlib.h>
#include <string.h>

/* libpsm2 spins, with the endpoint locked, when a local peer's queue is full. That has room for
 * 1024 requests and 256 packets of data, and a write may take three; a stalled peer must not fill
 * it. */
enum {
    PEER_CAPACITY = 256,
    READ_LOAD = 1,
    WRITE_LOAD = 4
};
enum {
    BATCH = 16
};

static unsigned load_of(const struct transfer *transfer)
{
    return transfer->flags & FI_READ ? READ_LOAD : WRITE_LOAD;
}

/* Between the caller's buffers and the copy, in the transfer's direction. */
static void move_copy(const struct transfer *transfer)
{
    char *at = transfer->copy;

    for (size_t i = 0; i < transfer->iov_count; i++) {
        const struct iovec *piece = &transfer->iov[i];

        if (piece->iov_len == 0)
            continue;
        if (transfer->flags & FI_READ)
            memcpy(piece->iov_base, at, piece->iov_len);
        else
            memcpy(at, piece->iov_base, piece->iov_len);
        at += piece->iov_len;
    }
}

struct transfer *transfer_new(const struct unit *unit, const struct fi_msg_rma *message,
                              size_t length, uint64_t flags)
{
    size_t count = message->iov_count;
    bool in_place = (flags & FI_READ) && count == 1 && length > unit->psm.packet_size;
    struct transfer *transfer =
        malloc(sizeof(*transfer) + count * sizeof(struct iovec) + (in_place ? 0 : length));

    if (!transfer)
        return NULL;
    *transfer = (struct transfer){
        .flags = flags,
        .remote = {message->rma_iov->addr, length, message->rma_iov->key},
        .data = message->data,
        .context = message->context,
        .copy = in_place ? NULL : (char *)&transfer->iov[count],
        .iov_count = count,
    };
    for (size_t i = 0; i < count; i++)
        transfer->iov[i] = message->msg_iov[i];
    if (flags & FI_WRITE)
        move_copy(transfer);
    return transfer;
}

void transfer_free(struct transfer *transfer)
{
    if (!transfer->written_off)
        free(transfer);
}

static bool is_idle(const struct peer *peer)
{
    return TAILQ_EMPTY(&peer->issued) && TAILQ_EMPTY(&peer->backlog);
}

static void leave_peer(struct transfer *transfer)
{
    struct peer *peer = transfer->peer;

    flows_release(transfer);
    if (transfer->issued) {
        TAILQ_REMOVE(&peer->issued, transfer, link);
        peer->load -= load_of(transfer);
        if (!TAILQ_EMPTY(&peer->backlog))
            peer->unit->backlog_can_move = true;
        if (peer->connection)
            peer->connection->silent = false;
    } else {
        TAILQ_REMOVE(&peer->backlog, transfer, link);
    }
    if (is_idle(peer))
        LIST_REMOVE(peer, busy_link);
}

static void leave_endpoint(struct transfer *transfer)
{
    flows_disown(transfer);
    LIST_REMOVE(transfer, endpoint_link);
    transfer->endpoint->cq->awaited--;
    transfer->endpoint = NULL;
    peer_release(transfer->peer);
}

static void finish(struct transfer *transfer, int error)
{
    struct endpoint *endpoint = transfer->endpoint;

    leave_peer(transfer);
    if (!endpoint) {
        transfer_free(transfer);
        return;
    }
    leave_endpoint(transfer);
    transfer->error = error;
    if (!error && transfer->copy && (transfer->flags & FI_READ))
        move_copy(transfer);
    if (error || (transfer->flags & FI_COMPLETION))
        cq_deliver(endpoint->cq, transfer);
    else
        transfer_free(transfer);
}

/* `transfer` is NULL for the completion of a peer's write. */
static void complete(struct transfer *transfer, int error, int provider_error)
{
    if (!transfer) {
        SAY_ONCE("dropped the completion of a peer's write: it does not say which stream it is "
                 "for. Run this program without streams=.");
    } else if (!transfer->written_off) {
        transfer->provider_error = provider_error;
        finish(transfer, error);
    }
}

static bool collect_error(struct unit *unit)
{
    /* A later libfabric writes a longer entry than our headers know. */
    struct fi_cq_err_entry entry[2] = {0};

    if (fi_cq_readerr(unit->cq, entry, 0) != 1)
        return false;
    complete(entry->op_context, entry->err, entry->prov_errno);
    return true;
}

/* Returns whether there may be more. */
static bool collect_some(struct unit *unit)
{
    struct fi_cq_msg_entry entries[BATCH];
    ssize_t count = fi_cq_read(unit->cq, entries, BATCH);

    if (count == -FI_EAVAIL)
        return collect_error(unit);
    for (ssize_t i = 0; i < count; i++)
        complete(entries[i].op_context, 0, 0);
    return count > 0;
}

/* After this, every issued transfer's receive is still libpsm2's live request. */
static void collect_all(struct unit *unit)
{
    while (collect_some(unit))
        continue;
}

static ssize_t hand_over(struct unit *unit, struct transfer *transfer)
{
    const struct fi_rma_iov *remote = &transfer->remote;
    struct iovec local = {transfer->copy ? transfer->copy : transfer->iov->iov_base, remote->len};
    fi_addr_t address = transfer->peer->address;

    if (transfer->flags & FI_WRITE) {
        struct fi_msg_rma message = {&local, NULL, 1, address, remote, 1, transfer, transfer->data};

        /* Unless it waits for an acknowledgement, the provider frees a long write's request early,
         * and a peer's refusal then fails whichever transfer has that request next. */
        return fi_writemsg(unit->ep, &message,
                           FI_DELIVERY_COMPLETE | (transfer->flags & FI_REMOTE_CQ_DATA));
    }
    psm_next_receive = &transfer->receive;
    ssize_t result = fi_read(unit->ep, local.iov_base, local.iov_len, NULL, address, remote->addr,
                             remote->key, transfer);
    psm_next_receive = NULL;
    if (transfer->receive.mq)
        unit->flows.queue = transfer->receive.mq;
    return result;
}

static void issue(struct peer *peer, struct transfer *transfer)
{
    int error = peer_reach(peer);

    if (!error) {
        flows_admit(transfer);
        connection_in_use = peer->connection;
        error = (int)-hand_over(peer->unit, transfer);
        connection_in_use = NULL;
    }
    if (error) {
        /* The provider may have got as far as posting the receive. */
        psm_cancel(&peer->unit->psm, &transfer->receive);
        finish(transfer, error);
        return;
    }
    TAILQ_REMOVE(&peer->backlog, transfer, link);
    TAILQ_INSERT_TAIL(&peer->issued, transfer, link);
    transfer->issued = true;
    peer->load += load_of(transfer);
}

static bool can_issue(const struct peer *peer)
{
    return !TAILQ_EMPTY(&peer->backlog) && peer->load < PEER_CAPACITY &&
           (!peer->connection || connection_has_room(peer->connection));
}

static void issue_backlog(struct peer *peer)
{
    peer_hold(peer);
    while (can_issue(peer))
        issue(peer, TAILQ_FIRST(&peer->backlog));
    peer_release(peer);
}

void transfer_post(struct transfer *transfer, struct endpoint *endpoint, struct peer *peer)
{
    transfer->endpoint = endpoint;
    LIST_INSERT_HEAD(&endpoint->transfers, transfer, endpoint_link);
    endpoint->cq->awaited++;

    transfer->peer = peer;
    peer_hold(peer);
    if (is_idle(peer)) {
        peer_check_idle(peer);
        LIST_INSERT_HEAD(&peer->unit->busy, peer, busy_link);
    }
    TAILQ_INSERT_TAIL(&peer->backlog, transfer, link);
    issue_backlog(peer);
}

bool transfers_progress(struct unit *unit)
{
    bool more = collect_some(unit);

    /* Cleared first, since libpsm2's own thread may set it at any time. */
    if (unit->backlog_can_move && atomic_exchange(&unit->backlog_can_move, false)) {
        struct peer *next;

        for (struct peer *peer = LIST_FIRST(&unit->busy); peer; peer = next) {
            next = LIST_NEXT(peer, busy_link);
            if (can_issue(peer))
                issue_backlog(peer);
        }
    }
    return more;
}

void transfers_fail_backlog(struct peer *peer, int error)
{
    struct transfer *next;

    for (struct transfer *transfer = TAILQ_FIRST(&peer->backlog); transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        finish(transfer, error);
    }
}

void transfers_fail(struct peer *peer, bool all)
{
    struct unit *unit = peer->unit;
    struct transfer *next;

    collect_all(unit);
    for (struct transfer *transfer = TAILQ_FIRST(&peer->issued); transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        if (!psm_cancel(&unit->psm, &transfer->receive)) {
            if (!all && !transfer->copy && transfer->endpoint)
                continue;
            flows_write_off(transfer);
        }
        /* On another node, a first call to a dead peer reaches its successor, which answers. */
        if (!peer->local) {
            transfer->written_off = true;
            SLIST_INSERT_HEAD(&unit->written_off, transfer, written_off_link);
        }
        finish(transfer, FI_EHOSTDOWN);
    }
    transfers_fail_backlog(peer, FI_EHOSTDOWN);
    /* libpsm2 answers the peer's last packets at the next poll, which must find it still mapped. */
    collect_all(unit);
}

bool transfers_discard(struct endpoint *endpoint)
{
    struct transfer *next;

    collect_all(endpoint->unit);
    for (struct transfer *transfer = LIST_FIRST(&endpoint->transfers); transfer; transfer = next) {
        next = LIST_NEXT(transfer, endpoint_link);
        if (!transfer->issued) {
            leave_peer(transfer);
            leave_endpoint(transfer);
            free(transfer);
        } else if (transfer->copy) {
            leave_endpoint(transfer);
        } else if (psm_divert(&endpoint->unit->psm, &transfer->receive)) {
            flows_release(transfer);
            leave_endpoint(transfer);
        }
    }
    return LIST_EMPTY(&endpoint->transfers);
}
