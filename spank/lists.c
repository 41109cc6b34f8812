#include "lists.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD_BITS = 8 * sizeof(unsigned long),
    WORDS = MAX_NUMBERS / WORD_BITS,
};

void numbers_add(struct numbers *numbers, unsigned number)
{
    numbers->words[number / WORD_BITS] |= 1UL << (number % WORD_BITS);
}

bool numbers_has(const struct numbers *numbers, unsigned number)
{
    return number < MAX_NUMBERS && numbers->words[number / WORD_BITS] >> (number % WORD_BITS) & 1;
}

unsigned numbers_count(const struct numbers *numbers)
{
    unsigned count = 0;
    for (unsigned i = 0; i < WORDS; i++)
        count += (unsigned)__builtin_popcountl(numbers->words[i]);
    return count;
}

unsigned numbers_next(const struct numbers *numbers, unsigned from)
{
    for (; from < MAX_NUMBERS; from += WORD_BITS - from % WORD_BITS) {
        unsigned long rest = numbers->words[from / WORD_BITS] >> (from % WORD_BITS);
        if (rest)
            return from + (unsigned)__builtin_ctzl(rest);
    }
    return MAX_NUMBERS;
}

void numbers_intersect(struct numbers *numbers, const struct numbers *other)
{
    for (unsigned i = 0; i < WORDS; i++)
        numbers->words[i] &= other->words[i];
}

bool numbers_equal(const struct numbers *a, const struct numbers *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Reads a decimal number below `limit`, and moves `*text` past it. */
static bool read_number(const char **text, unsigned limit, unsigned *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *number = (unsigned)value;
    return value < limit;
}

/* Moves `*text` past `word` if that comes next. */
static bool skip(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0)
        return false;
    *text += length;
    return true;
}

/* A word at a time, so that a long list of wide ranges costs little. */
static void add_range(struct numbers *numbers, unsigned first, unsigned last)
{
    while (first <= last) {
        if (first % WORD_BITS == 0 && last - first >= WORD_BITS) {
            numbers->words[first / WORD_BITS] = ULONG_MAX;
            first += WORD_BITS;
        } else {
            numbers_add(numbers, first++);
        }
    }
}

bool numbers_parse(struct numbers *numbers, const char *list)
{
    *numbers = (struct numbers){0};
    if (!list || !*list)
        return list != NULL;
    do {
        unsigned first;
        if (!read_number(&list, MAX_NUMBERS, &first))
            return false;
        unsigned last = first;
        if (skip(&list, "-") && (!read_number(&list, MAX_NUMBERS, &last) || last < first))
            return false;
        add_range(numbers, first, last);
    } while (skip(&list, ","));
    return !*list;
}

char *numbers_text(const struct numbers *numbers)
{
    char *text = malloc(numbers_count(numbers) * strlen("8191,") + 1);
    if (!text)
        return NULL;
    char *end = text;
    *end = '\0';
    for (unsigned first = numbers_next(numbers, 0); first < MAX_NUMBERS;) {
        unsigned last = first;
        while (numbers_has(numbers, last + 1))
            last++;
        end += sprintf(end, "%s%u", end == text ? "" : ",", first);
        if (last > first)
            end += sprintf(end, "-%u", last);
        first = numbers_next(numbers, last + 1);
    }
    return text;
}

bool parse_count(const char *text, unsigned *count)
{
    return text && read_number(&text, INT_MAX, count) && !*text;
}

static bool read_mask(const char **text, struct numbers *cpus)
{
    if (!skip(text, "0x"))
        skip(text, "0X");
    size_t digits = strspn(*text, "0123456789abcdefABCDEF");
    if (digits > MAX_NUMBERS / 4)
        return false;
    for (unsigned i = 0; i < digits; i++) {
        unsigned long value = strtoul((char[]){(*text)[digits - 1 - i], '\0'}, NULL, 16);
        cpus->words[4 * i / WORD_BITS] |= value << (4 * i % WORD_BITS);
    }
    *text += digits;
    return digits > 0;
}

static bool read_cpu(const char **text, struct numbers *cpus)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long cpu = strtoul(*text, &end, strncmp(*text, "0x", 2) == 0 ? 16 : 10);
    if (cpu >= MAX_NUMBERS)
        return false;
    numbers_add(cpus, (unsigned)cpu);
    *text = end;
    return true;
}

bool parse_cpu_bind_item(const char **list, bool masks, struct numbers *cpus)
{
    *cpus = (struct numbers){0};
    return (masks ? read_mask(list, cpus) : read_cpu(list, cpus)) && (skip(list, ",") || !**list);
}

unsigned fullest_node(const char *tasks_per_node)
{
    const char *list = tasks_per_node ? tasks_per_node : "";
    unsigned node = 0;
    unsigned fullest = 0;
    unsigned most = 0;
    do {
        unsigned tasks;
        unsigned nodes = 1;
        if (!read_number(&list, INT_MAX, &tasks))
            return 0;
        if (skip(&list, "(x") && !(read_number(&list, INT_MAX - node, &nodes) && skip(&list, ")")))
            return 0;
        if (tasks > most) {
            most = tasks;
            fullest = node;
        }
        node += nodes;
    } while (skip(&list, ","));
    return *list ? 0 : fullest;
}
