/* Where the plugin keeps a node's cache and ledger. */
#pragma once

#include <libbind.h>

#define STATE_ROOT "/run/bind-policy"
#define STATE_OPTION                                                                               \
    {                                                                                              \
        "state", 0, "DIR", "the plugin's state (default " STATE_ROOT "/NODENAME)"                  \
    }

/* Returns a copy of `given` or, if that is NULL, this node's directory; NULL without memory. The
 * caller frees it. */
char *state_directory(const char *given);

/* Returns state_directory(given) if it holds root's node cache, or else a directory that only the
 * caller can use; NULL if there is none to be had. The caller frees it. */
char *cache_directory(const char *given);

/* Returns the claims in state_directory(given), or NULL after a warning. The caller frees them. */
struct libbind_claims *read_claims(const char *given);
