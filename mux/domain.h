/* A stream's domain. What is opened on it points to the unit, and so may outlive it. */
#pragma once

#include "unit.h"

struct domain {
    struct fid_domain fid;
    struct unit *unit;
    bool provider_keys;     /* we choose the keys of its regions */
    bool virtual_addresses; /* peers address its regions by pointer, not by offset */
};

/* Whether an endpoint like this needs nothing but RMA, leaving FI_MSG aside. */
bool domain_can_multiplex(const struct fi_info *info);

bool domain_has_provider_keys(const struct fi_info *info);

/* Call with the fabric lock. */
int domain_open(fabric_open_fn *open_fabric, const struct fi_info *info, struct fid_domain **result,
                void *context);

/* In mr.c. */
extern struct fi_ops_mr mr_ops;
