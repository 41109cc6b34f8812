#include "base/set.h"

#include "base/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

static int ascending(const void *a, const void *b)
{
    return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

void sort_numbers(unsigned *numbers, unsigned count)
{
    qsort(numbers, count, sizeof *numbers, ascending);
}

unsigned set_count(const struct set *set)
{
    unsigned count = 0;

    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        count += set->words[i] ? (unsigned)__builtin_popcountl(set->words[i]) : 0;
    return count;
}

void set_intersect(struct set *set, const struct set *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] &= other->words[i];
}

void set_remove(struct set *set, const struct set *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] &= ~other->words[i];
}

bool set_equal(const struct set *a, const struct set *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

unsigned set_next(const struct set *set, unsigned from)
{
    while (from < MAX_CPUS) {
        unsigned long rest = set->words[from / SET_WORD_BITS] >> (from % SET_WORD_BITS);
        if (rest)
            return from + (unsigned)__builtin_ctzl(rest);
        from += SET_WORD_BITS - from % SET_WORD_BITS;
    }
    return NONE;
}

/* Reads a number and the blanks round it. One too large to hold reads as ULONG_MAX. */
static bool read_number(const char **at, unsigned long *number)
{
    const char *start = *at + strspn(*at, BLANKS);
    char *end;

    if (!isdigit((unsigned char)*start))
        return false;
    *number = strtoul(start, &end, 10);
    *at = end + strspn(end, BLANKS);
    return true;
}

static bool read_range(const char **at, unsigned long *low, unsigned long *high)
{
    if (!read_number(at, low))
        return false;
    *high = *low;
    if (**at == '-') {
        ++*at;
        if (!read_number(at, high))
            return false;
    }
    return **at == ',' || !**at;
}

int set_parse(struct set *set, const char *list, unsigned limit, const char *what,
              struct libbind_error **error)
{
    struct set parsed = {0};

    for (const char *at = list; *(at += strspn(at, "," BLANKS));) {
        unsigned long low;
        unsigned long high;

        if (!read_range(&at, &low, &high))
            return fail(error, LIBBIND_ERROR_INVALID, "%s: '%s' is not a list such as 0-3,8", what,
                        list);
        if (low >= limit || high >= limit)
            return fail(error, LIBBIND_ERROR_INVALID, "%s: '%s' goes past the highest number, %u",
                        what, list, limit - 1);
        if (low > high)
            return fail(error, LIBBIND_ERROR_INVALID, "%s: '%s' runs backwards; write %lu-%lu",
                        what, list, high, low);
        for (; low <= high; low++)
            set_add(&parsed, (unsigned)low);
    }
    *set = parsed;
    return 0;
}

void text_add_set(struct text *text, const struct set *set)
{
    const char *comma = "";

    for (unsigned low = set_next(set, 0); low != NONE; comma = ",") {
        unsigned high = low;

        while (set_has(set, high + 1))
            high++;
        if (low == high)
            text_add(text, "%s%u", comma, low);
        else
            text_add(text, "%s%u-%u", comma, low, high);
        low = set_next(set, high + 1);
    }
}

char *set_as_list(const struct set *set, struct libbind_error **error)
{
    struct text text = {0};

    text_add_set(&text, set);
    return text_finish(&text, error);
}
