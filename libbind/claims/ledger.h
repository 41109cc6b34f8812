/* What planning needs of an open ledger. A fault is stored in `*fault`, unless one is there. */
#pragma once

#include "claims/claims.h"

enum {
    LONGEST_WAIT_MILLISECONDS = 900, /* leaves the rest of a second for a late wake-up */
};

/* The guard puts steps' claims in order. A joined launch needs it only for its first task. */
int ledger_take_guard(struct libbind_ledger *ledger, int milliseconds,
                      struct libbind_error **error);
void ledger_release_guard(struct libbind_ledger *ledger);

/* Returns the claims to plan round, which the caller frees, and reads the free contexts into
 * `node`. For a joined launch, they are what its first task found. */
struct libbind_claims *ledger_read(struct libbind_ledger *ledger, struct libbind_node *node,
                                   const struct libbind_step *step, struct libbind_error **fault,
                                   struct libbind_error **error);

/* Adds a claim to any that the handle holds. A joined launch has only its first task's. */
void ledger_write_claim(struct libbind_ledger *ledger, const struct claim *claim,
                        struct libbind_error **fault);

/* Has plans leave out the claim of a joined launch that the caller runs in: it is the caller's. */
void ledger_pass_over_enclosing(struct libbind_ledger *ledger);
