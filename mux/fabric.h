/* A psm2 fabric, which gives multiplexed domains to streams and real ones to everything else. */
#pragma once

#include "mux.h"

typedef int fabric_open_fn(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

/* Whether a fabric with these attributes can carry streams. `attr` may be NULL. */
bool fabric_has_streams(const struct fi_fabric_attr *attr);

/* psm2 has one fabric a process, and opens and closes it without a lock. This one is recursive. */
void fabric_lock(void);
void fabric_unlock(void);

/* Replaces a real fabric by ours, which owns it. On failure the real one is closed. */
int fabric_wrap(struct fid_fabric **fabric, fabric_open_fn *open_real, uint32_t api_version,
                void *context);
