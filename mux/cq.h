/* A stream's completion queue. It waits on a futex, and so needs no descriptor. */
#pragma once

#include "transfer.h"

struct cq {
    struct fid_cq fid;
    struct unit *unit;
    size_t holders; /* the application, and bound endpoints */
    size_t entry_size;
    struct transfer_list done;
    size_t awaited; /* transfers that will end here */

    _Atomic uint32_t changes; /* the futex */
    unsigned readers;         /* threads in fi_cq_sread() */
    unsigned sleepers;        /* those of them on the futex */
    unsigned signals;
    bool signal_kept; /* for the next reader, there having been none */
};

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
            void *context);

/* NULL unless `fid` is one of our queues. */
struct cq *cq_of(struct fid *fid);

/* Call these with the unit's lock. The queue takes the transfer. */
void cq_deliver(struct cq *cq, struct transfer *transfer);
void cq_release(struct cq *cq);
