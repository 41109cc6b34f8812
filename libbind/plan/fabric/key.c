/* The key by which the driver tells one job's shared contexts from another's. It depends on nothing
 * that differs between a step's nodes. */
#include "plan/fabric/budget.h"

#include "base/hash.h"

#include <stdio.h>

static struct key make_key(const char *kind, const char *name)
{
    struct hash first = hash_string(hash_string(HASH_64, kind), name);

    return (struct key){{first.value, hash_string(first, name).value}};
}

/* In the order in which x86 stores the words, which is how Open MPI reads its own form. */
void text_add_key_bytes(struct text *text, struct key key, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++)
        text_add(text, "%02x", (unsigned)(key.words[i / 8] >> i % 8 * 8 & 0xff));
}

void key_choose(struct fabric_plan *fabric)
{
    const struct libbind_step *step = fabric->in.step;
    struct hash digest = hash_string(HASH_64, fabric->provider->name);

    if (fabric->in.policy->share > 1) {
        char user[sizeof "4294967295"];

        snprintf(user, sizeof user, "%u", step->user);
        fabric->key = make_key("user ", user);
        fabric->has_key = true;
    } else if (fabric->demand.wants_key && step->name) {
        fabric->key = make_key("step ", step->name);
        fabric->has_key = true;
    }
    fabric->claim.key = fabric->demand.key ? hash_string(digest, fabric->demand.key).value
                                           : digest.value ^ fabric->key.words[0];
}
