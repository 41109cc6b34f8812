/* A set of CPUs, NUMA nodes or GPUs, laid out as the kernel's masks are. Its fixed size is the
 * stated limit: hwloc's bitmaps would allocate whatever an untrusted list asked for, and cannot be
 * built after fork(). */
#pragma once

#include "base/span.h"
#include "base/text.h"

enum {
    SET_WORD_BITS = 8 * sizeof(unsigned long)
};

/* Starts as {0}. */
struct set {
    unsigned long words[MAX_CPUS / SET_WORD_BITS];
};

static inline void set_add(struct set *set, unsigned number)
{
    set->words[number / SET_WORD_BITS] |= 1UL << (number % SET_WORD_BITS);
}

static inline bool set_has(const struct set *set, unsigned number)
{
    return number < MAX_CPUS && set->words[number / SET_WORD_BITS] >> (number % SET_WORD_BITS) & 1;
}

/* Keeps the members that are in `other` too, or with set_remove() those that are not. */
void set_intersect(struct set *set, const struct set *other);
void set_remove(struct set *set, const struct set *other);

bool set_equal(const struct set *a, const struct set *b);

/* Sorts numbers into ascending order. */
void sort_numbers(unsigned *numbers, unsigned count);

unsigned set_count(const struct set *set);

/* Returns the first member at or after `from`, or NONE. */
unsigned set_next(const struct set *set, unsigned from);

/* Parses a list such as "0-3,8" whose numbers are below `limit`; "" is the empty set. A message
 * opens with `what`. */
int set_parse(struct set *set, const char *list, unsigned limit, const char *what,
              struct libbind_error **error);

void text_add_set(struct text *text, const struct set *set);

/* Returns the set as a list, which the caller frees. */
char *set_as_list(const struct set *set, struct libbind_error **error);
