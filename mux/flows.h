/* Keeps one stream from waiting for TID flows that others hold. Call with the unit's lock.
 *
 * Through a flow the adapter writes a long read from another node straight into its buffer. A
 * context has 32, each for 128 KiB at a time, and libpsm2 hands them out in order of arrival. So a
 * writer that stops halfway through 4 MiB keeps them all, and every later long read waits for ever.
 *
 * Flows are therefore used only while each stream that is reading would be left one, even if all
 * the others stopped. Four streams that want 9 each can use them, and so can one that wants 800.
 * Otherwise libpsm2 is told to take new reads in ordinary packets, at the price of a copy. */
#pragma once

#include "psm.h"

#include <sys/queue.h>

struct transfer;

/* An endpoint's. It is listed while it wants any. */
struct flow_user {
    LIST_ENTRY(flow_user) link;
    size_t wanted;
};

/* A unit's. */
struct flows {
    LIST_HEAD(, flow_user) users;
    size_t wanted;   /* by them, and by the reads of closed streams and dead writers */
    psm2_mq_t queue; /* NULL until the provider has posted a receive */
    bool suspended;
    uint32_t usual_threshold; /* while suspended */
};

/* Call before any transfer is handed to the provider. */
void flows_admit(struct transfer *transfer);

/* The transfer is leaving its endpoint. It may go on without it. */
void flows_disown(struct transfer *transfer);

/* The transfer has ended, or will store nothing. */
void flows_release(struct transfer *transfer);

/* The transfer's receive could not be cancelled and may never end, so its flows are lost. */
void flows_write_off(struct transfer *transfer);
