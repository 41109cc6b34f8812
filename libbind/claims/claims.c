#include "claims/claims.h"

#include "base/error.h"
#include "base/strings.h"
#include "input/environment.h"

#include <stdlib.h>
#include <string.h>

void claim_clear(struct claim *claim)
{
    free(claim->name);
    free(claim->holdings);
    for (unsigned i = 0; i < CLAIM_LISTS; i++)
        free(claim->lists[i]);
    *claim = (struct claim){0};
}

/* The plugin names a step JOB.STEP, with +PORT for a heterogeneous component. */
bool claim_encloses(const struct claim *claim, const struct libbind_step *step)
{
    if (step->name && strcmp(claim->name, step->name) == 0)
        return true;

    const char *rest = after_start(claim->name, step_variable(step, "SLURM_JOB_ID"));
    rest = after_start(after_start(rest, "."), step_variable(step, "SLURM_STEP_ID"));
    return rest && (*rest == '\0' || *rest == '+');
}

static int make_room(struct libbind_claims *claims, const struct claim *claim,
                     struct libbind_error **error)
{
    if (claims->count == MAX_CLAIMS || claim->holding_count > MAX_HOLDINGS - claims->holding_count)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "a ledger holds at most %d claims and %d holdings", MAX_CLAIMS, MAX_HOLDINGS);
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
    claims->holding_count += claim->holding_count;
    *claim = (struct claim){0};
    return 0;
}

/* By what the driver tells shared contexts apart by. */
static int compare_promises(const void *left, const void *right)
{
    const struct promise *a = left;
    const struct promise *b = right;
    const uint64_t fields[][2] = {
        {a->holding.unit, b->holding.unit}, {a->claim->user, b->claim->user},
        {a->claim->key, b->claim->key},     {a->holding.number, b->holding.number},
        {a->holding.ways, b->holding.ways}, {a->claim->pooled, b->claim->pooled},
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i][0] != fields[i][1])
            return fields[i][0] < fields[i][1] ? -1 : 1;
    return 0;
}

static bool absorb(struct promise *promise, const struct promise *next)
{
    if (!promise->claim->pooled || !promise->holding.ways || compare_promises(promise, next) != 0)
        return false;
    promise->joint = true;
    promise->holding.slots += next->holding.slots;
    return true;
}

/* The driver does not say who holds a context, so once any step that may have held the contexts
 * outside the ledger has ended, they may be free. */
static void forget_ended_outsiders(const struct libbind_claims *claims, struct claim *claim)
{
    const char *id = claim->lists[CLAIM_BESIDE];

    while (id && *id && list_has(text_string(&claims->running), ",", id, strcspn(id, ","))) {
        id += strcspn(id, ",");
        id += strspn(id, ",");
    }
    if (!id || !*id)
        return;
    for (unsigned i = 0; i < claim->holding_count; i++)
        claim->holdings[i].outside = 0;
    free(claim->lists[CLAIM_BESIDE]);
    claim->lists[CLAIM_BESIDE] = NULL;
}

int claims_merge(struct libbind_claims *claims, struct libbind_error **error)
{
    if (claims->running.failed || claims->undeclared.failed)
        return fail_memory(error);
    for (unsigned i = 0; i < claims->count; i++)
        forget_ended_outsiders(claims, &claims->claims[i]);

    struct promise *promises = calloc(claims->holding_count + 1, sizeof *promises);
    unsigned count = 0;

    if (!promises)
        return fail_memory(error);
    for (unsigned i = 0; i < claims->count; i++)
        for (unsigned j = 0; j < claims->claims[i].holding_count; j++)
            promises[count++] =
                (struct promise){claims->claims[i].holdings[j], &claims->claims[i], false};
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

static void add_load(unsigned short *loads, const char *list, unsigned limit)
{
    struct set set = {0};

    if (!list || set_parse(&set, list, limit, "a claim", NULL) < 0)
        return;
    for (unsigned i = 0; (i = set_next(&set, i)) != NONE; i++)
        loads[i]++;
}

int claims_count_loads(const struct libbind_claims *claims, const struct libbind_step *step,
                       struct loads **loads, struct libbind_error **error)
{
    *loads = NULL;
    for (unsigned i = 0; claims && i < claims->count; i++) {
        const struct claim *claim = &claims->claims[i];

        if ((!claim->lists[CLAIM_CPUS] && !claim->lists[CLAIM_GPUS]) ||
            (!claims->others_only && claim_encloses(claim, step)))
            continue;
        if (!*loads && !(*loads = calloc(1, sizeof **loads)))
            return fail_memory(error);
        add_load((*loads)->cpus, claim->lists[CLAIM_CPUS], MAX_CPUS);
        add_load((*loads)->gpus, claim->lists[CLAIM_GPUS], MAX_GPUS);
    }
    return 0;
}

const char *libbind_claims_holder(const struct libbind_claims *claims, unsigned index, uid_t *user)
{
    if (!claims || index >= claims->count)
        return NULL;
    if (user)
        *user = claims->claims[index].user;
    return claims->claims[index].name;
}

unsigned libbind_claims_contexts(const struct libbind_claims *claims, unsigned index, unsigned unit)
{
    unsigned contexts = 0;

    if (!claims || index >= claims->count)
        return 0;
    for (unsigned i = 0; i < claims->claims[index].holding_count; i++)
        if (claims->claims[index].holdings[i].unit == unit)
            contexts += holding_contexts(&claims->claims[index].holdings[i]);
    return contexts;
}

unsigned libbind_claims_promised(const struct libbind_claims *claims, unsigned unit)
{
    unsigned contexts = 0;

    for (unsigned i = 0; claims && i < claims->promise_count; i++)
        if (claims->promises[i].holding.unit == unit)
            contexts += holding_contexts(&claims->promises[i].holding);
    return contexts;
}

char *libbind_claims_list(const struct libbind_claims *claims, unsigned index,
                          enum libbind_task_field field, struct libbind_error **error)
{
    struct text text = {0};

    if (!claims) {
        fail_null(error, __func__, "claims");
    } else if (index >= claims->count) {
        fail(error, LIBBIND_ERROR_INVALID, "there is no claim %u among %u", index, claims->count);
    } else if (field != LIBBIND_TASK_CPUS && field != LIBBIND_TASK_GPUS) {
        fail(error, LIBBIND_ERROR_INVALID, "a claim lists only CPUs and GPUs");
    } else {
        const char *list =
            claims->claims[index].lists[field == LIBBIND_TASK_CPUS ? CLAIM_CPUS : CLAIM_GPUS];

        text_add(&text, "%s", list ? list : "");
        return text_finish(&text, error);
    }
    return NULL;
}

void libbind_claims_free(struct libbind_claims *claims)
{
    if (!claims)
        return;
    for (unsigned i = 0; i < claims->count; i++)
        claim_clear(&claims->claims[i]);
    free(claims->claims);
    free(claims->promises);
    text_clear(&claims->running);
    text_clear(&claims->undeclared);
    free(claims);
}
