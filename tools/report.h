/* Exit statuses, and messages on standard error. */
#pragma once

#include <libbind.h>
#include <stdio.h>

enum status {
    STATUS_OK = 0,
    STATUS_UNMET = 1,
    STATUS_INVALID = 2,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

/* Prints one line in one write, with control characters replaced, and returns `status`. */
int report(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints and frees `error`, and returns the status for its code. */
int report_error(struct libbind_error *error);

int report_no_memory(void);

/* Prints and frees a library function's `text`, or reports `*error` if that is NULL. */
int print_text(char *text, struct libbind_error **error);

/* Replaces a file with `text`. Returns an exit status. */
int write_file(const char *path, const char *text);
