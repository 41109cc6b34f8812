/* The key by which the driver tells one job's shared contexts from another's. It depends on nothing
 * that differs between a step's nodes. */
#include "plan/fabric/fabric.h"

#include <stdio.h>

/* FNV-1a */
static const uint64_t HASH_START = 0xcbf29ce484222325;
static const uint64_t HASH_PRIME = 0x100000001b3;

static uint64_t hash(uint64_t value, const char *text)
{
    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * HASH_PRIME;
    return value;
}

static struct key make_key(const char *kind, const char *name)
{
    uint64_t first = hash(hash(HASH_START, kind), name);

    return (struct key){{first, hash(first, name)}};
}

/* In the order in which x86 stores the words, which is how Open MPI reads its own form. */
void text_add_key_bytes(struct text *text, struct key key, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++)
        text_add(text, "%02x", (unsigned)(key.words[i / 8] >> i % 8 * 8 & 0xff));
}

void key_choose(const struct libbind_plan *plan, bool wants_own)
{
    struct fabric_plan *fabric = plan->fabric;
    uint64_t digest = hash(HASH_START, fabric->runtime->name);

    if (plan->policy.share > 1) {
        char user[sizeof "4294967295"];

        snprintf(user, sizeof user, "%u", plan->step->user);
        fabric->key = make_key("user ", user);
        fabric->has_key = true;
    } else if (wants_own && plan->step->name) {
        fabric->key = make_key("step ", plan->step->name);
        fabric->has_key = true;
    }
    fabric->claim.key =
        fabric->demand.key ? hash(digest, fabric->demand.key) : digest ^ fabric->key.words[0];
}
