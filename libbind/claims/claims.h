/* What steps were promised, and the text that a ledger stores it as. */
#pragma once

#include "base/span.h"
#include "base/text.h"

#include <stdint.h>

enum {
    MAX_CLAIMS = 16384,
    MAX_RECORD_BYTES = 256 << 10,
    MAX_PLACES = 1 << 18, /* in a whole ledger */
};

/* A step's part of one shared context or, where `size` is 0, `slots` whole contexts. */
struct place {
    unsigned unit;
    unsigned group; /* tells apart the shared contexts of one user and key */
    unsigned size;  /* the slots that the context has */
    unsigned slots;
    unsigned outside; /* the unit's contexts known to be held outside the ledger at the time */
};

struct claim {
    char *name;
    uid_t user;
    uint64_t key; /* a digest of the key that the tasks give the driver */
    bool pooled;  /* other pooled steps of this user and key may take its spare slots */
    struct place *places;
    unsigned place_count;
};

/* A place, with the slots of every step that has a part in it. */
struct promise {
    struct place place;
    const struct claim *claim; /* one of those steps */
    bool joint;                /* there are several */
};

struct libbind_claims {
    struct claim *claims;
    unsigned count;
    unsigned place_count;
    struct promise *promises; /* made by claims_merge() */
    unsigned promise_count;
    bool others_only; /* none is the planned step's own, whatever its name */
};

static inline unsigned place_contexts(const struct place *place)
{
    return place->size ? 1 : place->slots;
}

void claim_clear(struct claim *claim);

/* Takes over what `claim` holds, even on failure. */
int claims_add(struct libbind_claims *claims, struct claim *claim, struct libbind_error **error);

/* Fills in the promises, after the last claims_add(). */
int claims_merge(struct libbind_claims *claims, struct libbind_error **error);

void record_encode(const struct claim *claim, struct text *record);

/* Decodes any `length` bytes, with no I/O. The caller clears `claim`, which a failure leaves
 * empty. */
int record_decode(const char *record, size_t length, struct claim *claim,
                  struct libbind_error **error);
