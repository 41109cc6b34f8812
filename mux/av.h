/* A stream's address vector: a table of the unit's peers. */
#pragma once

#include "unit.h"

struct av {
    struct fid_av fid;
    struct unit *unit;
    size_t holders; /* the application, and bound endpoints */
    struct peer **slots;
    size_t slot_count;
    size_t first_free; /* no slot below this is free */
};

int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
            void *context);

/* NULL unless `fid` is one of our vectors. */
struct av *av_of(struct fid *fid);

/* Call these with the unit's lock. */
struct peer *av_peer(const struct av *av, fi_addr_t address);
void av_release(struct av *av);
