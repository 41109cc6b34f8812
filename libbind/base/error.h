#pragma once

#include "base/text.h"

/* Each stores an error, unless `error` is NULL, and returns -1. Control characters in the message
 * are replaced, so users' text can be quoted as it came. */
int fail(struct libbind_error **error, enum libbind_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes the message from `text`, which it leaves empty. */
int fail_text(struct libbind_error **error, enum libbind_code code, struct text *text);

/* Adds ": " and the text of errno. */
int fail_system(struct libbind_error **error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Refuses a NULL for which there is no default. `what` is, say, "a node". */
int fail_null(struct libbind_error **error, const char *function, const char *what);

int fail_memory(struct libbind_error **error);
