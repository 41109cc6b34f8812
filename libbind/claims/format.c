/* A stored claim. Format 1 is the first line and a line for each holding, in decimal:
 *
 *     claim FORMAT USER KEY POOLED HOLDINGS NAME
 *     place UNIT NUMBER WAYS SLOTS OUTSIDE
 *
 * Lines of the form TYPE VALUE may follow, and a reader skips the types that it does not know. */
#include "claims/claims.h"

#include "base/error.h"
#include "input/node/node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORMAT = 1,
    SHORTEST_HOLDING = sizeof "place 0 0 0 0 0",
};

static const struct {
    const char *type;
    unsigned limit; /* of its numbers; 0 for a list of names */
} lists[CLAIM_LISTS] = {
    [CLAIM_CPUS] = {"cpus", MAX_CPUS},
    [CLAIM_GPUS] = {"gpus", MAX_GPUS},
    [CLAIM_BESIDE] = {"beside", 0},
};

struct reader {
    const char *next;
    const char *end;
    bool failed;
};

void claim_encode_contexts(const struct claim *claim, struct text *stored)
{
    text_add(stored, "claim %d %u %" PRIu64 " %d %u %s\n", FORMAT, claim->user, claim->key,
             claim->pooled, claim->holding_count, claim->name);
    for (unsigned i = 0; i < claim->holding_count; i++) {
        const struct holding *holding = &claim->holdings[i];

        text_add(stored, "place %u %u %u %u %u\n", holding->unit, holding->number, holding->ways,
                 holding->slots, holding->outside);
    }
}

void claim_encode_lists(const struct claim *claim, struct text *stored)
{
    for (unsigned i = 0; i < CLAIM_LISTS; i++)
        if (claim->lists[i])
            text_add(stored, "%s %s\n", lists[i].type, claim->lists[i]);
}

static void expect(struct reader *reader, const char *text)
{
    size_t length = strlen(text);

    if ((size_t)(reader->end - reader->next) < length || memcmp(reader->next, text, length) != 0)
        reader->failed = true;
    else
        reader->next += length;
}

static uint64_t read_number(struct reader *reader, uint64_t most)
{
    uint64_t number = 0;

    expect(reader, " ");
    const char *first = reader->next;
    for (; reader->next < reader->end && *reader->next >= '0' && *reader->next <= '9';
         reader->next++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *reader->next - '0', &number))
            reader->failed = true;
    if (reader->next == first || number > most)
        reader->failed = true;
    return reader->failed ? 0 : number;
}

static char *read_rest_of_line(struct reader *reader)
{
    const char *first = reader->next;
    while (reader->next < reader->end && *reader->next != '\n')
        reader->next++;

    char *rest = strndup(first, (size_t)(reader->next - first));
    if (rest)
        make_printable(rest);
    expect(reader, "\n");
    return rest;
}

static void read_holding(struct reader *reader, struct holding *holding)
{
    expect(reader, "place");
    holding->unit = (unsigned)read_number(reader, MAX_UNITS - 1);
    holding->number = (unsigned)read_number(reader, MAX_CONTEXTS);
    holding->ways = (unsigned)read_number(reader, MAX_WAYS);
    holding->slots = (unsigned)read_number(reader, holding->ways ? holding->ways : MAX_CONTEXTS);
    holding->outside = (unsigned)read_number(reader, MAX_CONTEXTS);
    expect(reader, "\n");
}

static int read_typed_line(struct reader *reader, struct claim *claim)
{
    char *line = read_rest_of_line(reader);
    char *value = line;
    int result = 0;
    struct set set;

    if (!line)
        return -1;

    const char *type = strsep(&value, " ");
    if (strcmp(type, "place") == 0)
        reader->failed = true;
    for (unsigned i = 0; value && i < CLAIM_LISTS; i++) {
        if (strcmp(type, lists[i].type) != 0)
            continue;
        if (claim->lists[i] ||
            (lists[i].limit && set_parse(&set, value, lists[i].limit, type, NULL) < 0))
            reader->failed = true;
        else if (!(claim->lists[i] = strdup(value)))
            result = -1;
    }
    free(line);
    return result;
}

static int read_claim(struct reader *reader, struct claim *claim, struct libbind_error **error)
{
    size_t most_holdings = (size_t)(reader->end - reader->next) / SHORTEST_HOLDING;

    expect(reader, "claim");
    uint64_t format = read_number(reader, UINT32_MAX);
    if (!reader->failed && format != FORMAT)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "it has format %" PRIu64 ", and this release reads format %d", format, FORMAT);
    claim->user = (uid_t)read_number(reader, UINT32_MAX);
    claim->key = read_number(reader, UINT64_MAX);
    claim->pooled = read_number(reader, 1);
    claim->holding_count = (unsigned)read_number(reader, most_holdings);
    expect(reader, " ");
    claim->name = read_rest_of_line(reader);
    claim->holdings = calloc(claim->holding_count + 1, sizeof *claim->holdings);
    if (!claim->name || !claim->holdings)
        return fail_memory(error);
    for (unsigned i = 0; i < claim->holding_count; i++)
        read_holding(reader, &claim->holdings[i]);
    while (!reader->failed && reader->next < reader->end)
        if (read_typed_line(reader, claim) < 0)
            return fail_memory(error);
    return reader->failed ? fail(error, LIBBIND_ERROR_INVALID, "it is damaged") : 0;
}

int claim_decode(const char *stored, size_t length, struct claim *claim,
                 struct libbind_error **error)
{
    struct reader reader = {stored, stored + length, false};

    *claim = (struct claim){0};
    if (length > MAX_CLAIM_BYTES)
        return fail(error, LIBBIND_ERROR_INVALID, "it is longer than %d bytes", MAX_CLAIM_BYTES);
    if (read_claim(&reader, claim, error) == 0)
        return 0;
    claim_clear(claim);
    return -1;
}

/* The line "free N..." with a number for each unit, and then a form feed before each claim. */
void ledger_snapshot_encode(const struct libbind_node *node, const struct libbind_claims *claims,
                            struct text *snapshot)
{
    text_add(snapshot, "free");
    for (unsigned unit = 0; unit < node->unit_count; unit++)
        text_add(snapshot, " %u", node->units[unit].free_contexts);
    text_add(snapshot, "\n");
    for (unsigned i = 0; i < claims->count; i++) {
        text_add(snapshot, "\f");
        claim_encode_contexts(&claims->claims[i], snapshot);
        claim_encode_lists(&claims->claims[i], snapshot);
    }
}

int ledger_snapshot_decode(const char *snapshot, struct libbind_node *node,
                           struct libbind_claims *claims, struct libbind_error **error)
{
    struct reader reader = {snapshot, snapshot + strlen(snapshot), false};

    expect(&reader, "free");
    for (unsigned unit = 0; *reader.next == ' '; unit++) {
        unsigned count = (unsigned)read_number(&reader, MAX_CONTEXTS);

        if (unit < node->unit_count && !reader.failed)
            node->units[unit].free_contexts = count;
    }
    if (reader.failed)
        return fail(error, LIBBIND_ERROR_INVALID, "what the launch's first task found is damaged");
    for (const char *stored = snapshot; (stored = strchr(stored, '\f'));) {
        struct claim claim;

        stored++;
        if (claim_decode(stored, strcspn(stored, "\f"), &claim, error) < 0)
            return -1;
        /* The steps that a claim still lists were running when the snapshot was taken. */
        if (claim.lists[CLAIM_BESIDE])
            text_add_item(&claims->running, "%s", claim.lists[CLAIM_BESIDE]);
        if (claims_add(claims, &claim, error) < 0)
            return -1;
    }
    return 0;
}
