/* What steps were promised, and the text that a ledger stores it as. Nothing here does I/O. */
#pragma once

#include "claims/loads.h"
#include "input/step.h"

#include <stdint.h>

enum {
    MAX_CLAIMS = 16384,
    MAX_CLAIM_BYTES = 256 << 10,
    MAX_HOLDINGS = 1 << 18, /* in a whole ledger */
};

/* A step's slots in one shared context or, where `ways` is 0, that many whole contexts. */
struct holding {
    unsigned unit;
    unsigned number; /* tells apart the shared contexts of one user and key */
    unsigned ways;   /* the slots that the context has */
    unsigned slots;
    unsigned outside; /* the unit's contexts known to be held outside the ledger at the time */
};

/* What a claim lists besides its contexts. */
enum claim_list {
    CLAIM_CPUS,   /* by OS number */
    CLAIM_GPUS,   /* by index among the node's, with one for each tile */
    CLAIM_BESIDE, /* the ledger's ids of the steps that may have held the `outside` contexts */
    CLAIM_LISTS,
};

struct claim {
    char *name;
    uid_t user;
    uint64_t key; /* a digest of the key that the tasks give the driver */
    bool pooled;  /* other pooled steps of this user and key may take its spare slots */
    struct holding *holdings;
    unsigned holding_count;
    char *lists[CLAIM_LISTS]; /* each may be NULL */
};

/* A holding, with the slots of every step that has a part in it. Its `outside` is only one step's,
 * so read that from the claims. */
struct promise {
    struct holding holding;
    const struct claim *claim; /* one of those steps */
    bool joint;                /* there are several */
};

struct libbind_claims {
    struct claim *claims;
    unsigned count;
    unsigned holding_count;
    struct promise *promises; /* made by claims_merge() */
    unsigned promise_count;
    bool others_only; /* none encloses the planned step, whatever its name */
    bool nested;      /* reading passes over the joined launches that the caller runs in */

    /* The ledger's ids of steps, separated by commas */
    struct text running;
    struct text undeclared; /* those of them that claim no context */
};

static inline unsigned holding_contexts(const struct holding *holding)
{
    return holding->ways ? 1 : holding->slots;
}

void claim_clear(struct claim *claim);

/* Whether the claim is that of the step itself, or of the Slurm step that its launcher runs in. */
bool claim_encloses(const struct claim *claim, const struct libbind_step *step);

/* Takes over what `claim` holds, even on failure. */
int claims_add(struct libbind_claims *claims, struct claim *claim, struct libbind_error **error);

/* Fills in the promises, after the last claims_add(). */
int claims_merge(struct libbind_claims *claims, struct libbind_error **error);

/* Sets `*loads` to other steps' claims of CPUs and GPUs, or to NULL if there are none. `claims` may
 * be NULL. The caller frees the loads. */
int claims_count_loads(const struct libbind_claims *claims, const struct libbind_step *step,
                       struct loads **loads, struct libbind_error **error);

/* A stored claim is what the first adds, which is format 1, and then what the second does. */
void claim_encode_contexts(const struct claim *claim, struct text *stored);
void claim_encode_lists(const struct claim *claim, struct text *stored);

/* Decodes any `length` bytes. The caller clears `claim`, which a failure leaves empty. */
int claim_decode(const char *stored, size_t length, struct claim *claim,
                 struct libbind_error **error);

/* A snapshot is all that a plan reads of a node's state: its free contexts and its claims. */
void ledger_snapshot_encode(const struct libbind_node *node, const struct libbind_claims *claims,
                            struct text *snapshot);
int ledger_snapshot_decode(const char *snapshot, struct libbind_node *node,
                           struct libbind_claims *claims, struct libbind_error **error);
