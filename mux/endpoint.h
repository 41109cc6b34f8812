/* A stream's endpoint. All those of a unit have the real endpoint's address. */
#pragma once

#include "unit.h"

struct endpoint {
    struct fid_ep fid;
    struct unit *unit;
    struct av *av;
    struct cq *cq;
    _Atomic uint64_t op_flags;
    bool selective; /* only transfers with FI_COMPLETION report success */
    bool enabled;
    LIST_HEAD(, transfer) transfers;
    struct flow_user flows;
};

int endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                  void *context);

/* NULL unless `fid` is one of our endpoints. */
struct endpoint *endpoint_of(struct fid *fid);

/* In rma.c. */
extern struct fi_ops_rma rma_ops;
