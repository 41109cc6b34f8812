/* Lends a context's TID flows to one stream at a time. Call with the unit's lock.
 *
 * Through a flow the adapter writes a long read from another node straight into its buffer. A
 * context has 32, each for 128 KiB at a time, and libpsm2 hands them out in order of arrival. So a
 * writer that stops halfway through 4 MiB keeps them all, and every later long read waits for ever.
 *
 * Once two streams have long reads under way, libpsm2 is therefore told to take new ones in
 * ordinary packets, at the price of a copy, until all have ended. */
#pragma once

#include "psm.h"

#include <sys/queue.h>

struct transfer;

struct flows {
    LIST_HEAD(, transfer) reads; /* all of one stream, unless `suspended` */
    bool suspended;
    bool lost;                /* to a dead writer, so they stay suspended */
    psm2_mq_t queue;          /* while suspended */
    uint32_t usual_threshold; /* likewise */
};

/* Call before any transfer is handed to the provider. */
void flows_admit(struct transfer *transfer);

/* The transfer has ended, or will store nothing. */
void flows_release(struct transfer *transfer);

/* The transfer's receive could not be cancelled, and will never end. */
void flows_write_off(struct transfer *transfer);
