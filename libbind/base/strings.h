#pragma once

#include <libbind.h>

/* Copies `count` strings into one allocation that opens with their pointers and a NULL. */
char **strings_pack(char *const *strings, size_t count, struct libbind_error **error);

/* Counts strings up to a NULL. `strings` may be NULL itself. */
size_t strings_count(char *const *strings);
