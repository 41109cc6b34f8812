/* A stored claim. Numbers are decimal, and there is a line for each place:
 *
 *     claim FORMAT USER KEY POOLED PLACES NAME
 *     place UNIT GROUP SIZE SLOTS OUTSIDE
 */
#include "claims/claims.h"

#include "base/error.h"
#include "input/node/node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORMAT = 1,
    SHORTEST_PLACE = sizeof "place 0 0 0 0 0",
};

struct reader {
    const char *next;
    const char *end;
    bool failed;
};

void record_encode(const struct claim *claim, struct text *record)
{
    text_add(record, "claim %d %u %" PRIu64 " %d %u %s\n", FORMAT, claim->user, claim->key,
             claim->pooled, claim->place_count, claim->name);
    for (unsigned i = 0; i < claim->place_count; i++) {
        const struct place *place = &claim->places[i];

        text_add(record, "place %u %u %u %u %u\n", place->unit, place->group, place->size,
                 place->slots, place->outside);
    }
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

static char *read_name(struct reader *reader)
{
    expect(reader, " ");
    const char *first = reader->next;
    while (reader->next < reader->end && *reader->next != '\n')
        reader->next++;

    char *name = strndup(first, (size_t)(reader->next - first));
    if (name)
        make_printable(name);
    expect(reader, "\n");
    return name;
}

static void read_place(struct reader *reader, struct place *place)
{
    expect(reader, "place");
    place->unit = (unsigned)read_number(reader, MAX_UNITS - 1);
    place->group = (unsigned)read_number(reader, MAX_CONTEXTS);
    place->size = (unsigned)read_number(reader, MAX_GROUP_SIZE);
    place->slots = (unsigned)read_number(reader, place->size ? place->size : MAX_CONTEXTS);
    place->outside = (unsigned)read_number(reader, MAX_CONTEXTS);
    expect(reader, "\n");
}

static int read_claim(struct reader *reader, struct claim *claim, struct libbind_error **error)
{
    size_t most_places = (size_t)(reader->end - reader->next) / SHORTEST_PLACE;

    expect(reader, "claim");
    uint64_t format = read_number(reader, UINT32_MAX);
    if (!reader->failed && format != FORMAT)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "it has format %" PRIu64 ", and this release reads format %d", format, FORMAT);
    claim->user = (uid_t)read_number(reader, UINT32_MAX);
    claim->key = read_number(reader, UINT64_MAX);
    claim->pooled = read_number(reader, 1);
    claim->place_count = (unsigned)read_number(reader, most_places);
    claim->name = read_name(reader);
    claim->places = calloc(claim->place_count + 1, sizeof *claim->places);
    if (!claim->name || !claim->places)
        return fail_memory(error);
    for (unsigned i = 0; i < claim->place_count; i++)
        read_place(reader, &claim->places[i]);
    if (reader->failed || reader->next != reader->end)
        return fail(error, LIBBIND_ERROR_INVALID, "it is damaged");
    return 0;
}

int record_decode(const char *record, size_t length, struct claim *claim,
                  struct libbind_error **error)
{
    struct reader reader = {record, record + length, false};

    *claim = (struct claim){0};
    if (length > MAX_RECORD_BYTES)
        return fail(error, LIBBIND_ERROR_INVALID, "it is longer than %d bytes", MAX_RECORD_BYTES);
    if (read_claim(&reader, claim, error) == 0)
        return 0;
    claim_clear(claim);
    return -1;
}
