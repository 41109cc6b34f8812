/* Where the plugin keeps a node's cache and ledger. */
#pragma once

#include <libbind.h>

#define STATE_ROOT "/run/bind-policy"
#define STATE_OPTION                                                                               \
    {                                                                                              \
        "state", 0, "DIR", "the plugin's state (default " STATE_ROOT "/NODENAME)"                  \
    }

/* Returns this node's name in Slurm. The caller frees it. */
char *node_name(void);

/* Returns a copy of `given` or, if that is NULL, this node's directory. The caller frees it. */
char *state_directory(const char *given);

/* Returns the claims in state_directory(given), or NULL after a warning. The caller frees them. */
struct libbind_claims *read_claims(const char *given);
