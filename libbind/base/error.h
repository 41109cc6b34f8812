#pragma once

#include <libbind.h>

/* Each stores an error, unless `error` is NULL, and returns -1. Control characters in the message
 * are replaced, so users' text can be quoted as it came. */
int fail(struct libbind_error **error, enum libbind_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds ": " and the text of errno. */
int fail_system(struct libbind_error **error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

int fail_memory(struct libbind_error **error);
