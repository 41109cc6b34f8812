/* One read or write, from its posting until its completion is read. Its address is the context
 * that the real endpoint sees, which is how a completion finds its stream. Call all but
 * transfer_new() with the unit's lock. */
#pragma once

#include "unit.h"

struct endpoint;
struct peer;

struct transfer {
    struct fi_context2 provider_scratch;
    TAILQ_ENTRY(transfer) link; /* in a peer's backlog, its issued list, then a completion queue */
    LIST_ENTRY(transfer) endpoint_link;
    struct endpoint *endpoint; /* NULL once that has closed */
    struct peer *peer;
    bool issued;
    bool written_off; /* it has failed, but the provider may still complete it, so it is kept */
    SLIST_ENTRY(transfer) written_off_link;
    size_t flows; /* the most that it can hold; see flows.h */

    uint64_t flags; /* FI_READ or FI_WRITE, FI_REMOTE_CQ_DATA, FI_COMPLETION */
    struct fi_rma_iov remote;
    uint64_t data;
    void *context;
    int error;
    int provider_error;

    /* The provider cannot be made to let go of a buffer, except that of a long read. So all else
     * goes through a copy, and a closed stream's memory is not touched. docs/streams.md has the
     * exceptions, under replaced writers. */
    char *copy;
    struct psm_receive receive;
    size_t iov_count;
    struct iovec iov[];
};

TAILQ_HEAD(transfer_list, transfer);

/* Returns NULL if out of memory. The result is for transfer_post(), or else free(). */
struct transfer *transfer_new(const struct unit *unit, const struct fi_msg_rma *message,
                              size_t length, uint64_t flags);

/* For a transfer that has ended. */
void transfer_free(struct transfer *transfer);

/* Takes the transfer. Failure comes as an error completion, because SST returns from a failed
 * fi_read() still holding a lock that all its streams need. */
void transfer_post(struct transfer *transfer, struct endpoint *endpoint, struct peer *peer);

/* Delivers a batch of completions, and issues what that makes room for. False if there was none. */
bool transfers_progress(struct unit *unit);

/* Ends a dead peer's transfers with FI_EHOSTDOWN. If it is superseded, hold it. Unless `all`, those
 * stay whose data has begun to arrive in a stream's own buffer. */
void transfers_fail(struct peer *peer, bool all);

/* Ends those that have not been issued. */
void transfers_fail_backlog(struct peer *peer, int error);

/* Discards a closing endpoint's transfers. False while data is still arriving for one. */
bool transfers_discard(struct endpoint *endpoint);
