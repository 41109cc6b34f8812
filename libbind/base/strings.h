#pragma once

#include <libbind.h>
#include <stdbool.h>

/* Copies `count` strings into one allocation that opens with their pointers and a NULL. */
char **strings_pack(char *const *strings, size_t count, struct libbind_error **error);

/* Counts strings up to a NULL. `strings` may be NULL itself. */
size_t strings_count(char *const *strings);

/* Returns what follows `start` at the beginning of `text`, or NULL. Either may be NULL. */
const char *after_start(const char *text, const char *start);

/* Whether `list`, whose items any of `separators` divide, has `item`. */
bool list_has(const char *list, const char *separators, const char *item, size_t length);
