/* The key by which the driver tells one job's shared contexts from another's. It depends on nothing
 * that differs between a step's nodes. */
#include "plan/fabric/budget.h"

#include "base/hash.h"

#include <byteswap.h>
#include <inttypes.h>
#include <stdio.h>

static void make_key(struct key *key, const char *kind, const char *name)
{
    struct hash first = hash_string(hash_string(HASH_64, kind), name);

    key->words[0] = first.value;
    key->words[1] = hash_string(first, name).value;
    /* In the order in which x86 stores the words, which is how Open MPI reads its own form. */
    snprintf(key->digits, sizeof key->digits, "%016" PRIx64 "%016" PRIx64, bswap_64(key->words[0]),
             bswap_64(key->words[1]));
}

void key_choose(struct fabric_plan *fabric)
{
    const struct libbind_step *step = fabric->in.step;
    struct hash digest = hash_string(HASH_64, fabric->provider->name);

    if (fabric->in.policy->share > 1) {
        char user[sizeof "4294967295"];

        snprintf(user, sizeof user, "%u", step->user);
        make_key(&fabric->key, "user ", user);
    } else if (fabric->demand.wants_key && step->name) {
        make_key(&fabric->key, "step ", step->name);
    }
    fabric->claim.key = fabric->demand.key ? hash_string(digest, fabric->demand.key).value
                                           : digest.value ^ fabric->key.words[0];
}
