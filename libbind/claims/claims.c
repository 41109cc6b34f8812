#include "claims/claims.h"

#include "base/error.h"

#include <stdlib.h>

void claim_clear(struct claim *claim)
{
    free(claim->name);
    free(claim->places);
    *claim = (struct claim){0};
}

static int make_room(struct libbind_claims *claims, const struct claim *claim,
                     struct libbind_error **error)
{
    if (claims->count == MAX_CLAIMS || claim->place_count > MAX_PLACES - claims->place_count)
        return fail(error, LIBBIND_ERROR_INVALID, "a ledger holds at most %d claims and %d places",
                    MAX_CLAIMS, MAX_PLACES);
    /* The array doubles, so it is full only at a power of two. */
    if (claims->count & (claims->count - 1))
        return 0;

    struct claim *grown =
        reallocarray(claims->claims, claims->count ? 2 * claims->count : 1, sizeof *grown);
    if (!grown)
        return fail_memory(error);
    claims->claims = grown;
    return 0;
}

int claims_add(struct libbind_claims *claims, struct claim *claim, struct libbind_error **error)
{
    if (make_room(claims, claim, error) < 0) {
        claim_clear(claim);
        return -1;
    }
    claims->claims[claims->count++] = *claim;
    claims->place_count += claim->place_count;
    *claim = (struct claim){0};
    return 0;
}

/* By what the driver tells shared contexts apart by. */
static int compare_promises(const void *left, const void *right)
{
    const struct promise *a = left;
    const struct promise *b = right;
    const uint64_t fields[][2] = {
        {a->place.unit, b->place.unit}, {a->claim->user, b->claim->user},
        {a->claim->key, b->claim->key}, {a->place.group, b->place.group},
        {a->place.size, b->place.size}, {a->claim->pooled, b->claim->pooled},
    };

    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (fields[i][0] != fields[i][1])
            return fields[i][0] < fields[i][1] ? -1 : 1;
    return 0;
}

static bool absorb(struct promise *promise, const struct promise *next)
{
    if (!promise->claim->pooled || !promise->place.size || compare_promises(promise, next) != 0)
        return false;
    promise->joint = true;
    promise->place.slots += next->place.slots;
    if (next->place.outside > promise->place.outside)
        promise->place.outside = next->place.outside;
    return true;
}

int claims_merge(struct libbind_claims *claims, struct libbind_error **error)
{
    struct promise *promises = calloc(claims->place_count + 1, sizeof *promises);
    unsigned count = 0;

    if (!promises)
        return fail_memory(error);
    for (unsigned i = 0; i < claims->count; i++)
        for (unsigned j = 0; j < claims->claims[i].place_count; j++)
            promises[count++] =
                (struct promise){claims->claims[i].places[j], &claims->claims[i], false};
    qsort(promises, count, sizeof *promises, compare_promises);

    unsigned kept = 0;
    for (unsigned i = 0; i < count; i++)
        if (kept == 0 || !absorb(&promises[kept - 1], &promises[i]))
            promises[kept++] = promises[i];
    free(claims->promises);
    claims->promises = promises;
    claims->promise_count = kept;
    return 0;
}

const char *libbind_claims_holder(const struct libbind_claims *claims, unsigned index, uid_t *user)
{
    if (index >= claims->count)
        return NULL;
    if (user)
        *user = claims->claims[index].user;
    return claims->claims[index].name;
}

unsigned libbind_claims_contexts(const struct libbind_claims *claims, unsigned index, unsigned unit)
{
    unsigned contexts = 0;

    for (unsigned i = 0; index < claims->count && i < claims->claims[index].place_count; i++)
        if (claims->claims[index].places[i].unit == unit)
            contexts += place_contexts(&claims->claims[index].places[i]);
    return contexts;
}

unsigned libbind_claims_promised(const struct libbind_claims *claims, unsigned unit)
{
    unsigned contexts = 0;

    for (unsigned i = 0; i < claims->promise_count; i++)
        if (claims->promises[i].place.unit == unit)
            contexts += place_contexts(&claims->promises[i].place);
    return contexts;
}

void libbind_claims_free(struct libbind_claims *claims)
{
    if (!claims)
        return;
    for (unsigned i = 0; i < claims->count; i++)
        claim_clear(&claims->claims[i]);
    free(claims->claims);
    free(claims->promises);
    free(claims);
}
