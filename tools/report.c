#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int report(int status, const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return report_no_memory();

    for (char *c = message; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "bind-policy: %s\n", message);
    free(message);
    return status;
}

int report_error(struct libbind_error *error)
{
    bool invalid = libbind_error_code(error) == LIBBIND_ERROR_INVALID;
    int status =
        report(invalid ? STATUS_INVALID : STATUS_UNMET, "%s", libbind_error_message(error));
    libbind_error_free(error);
    return status;
}

int report_no_memory(void)
{
    fputs("bind-policy: out of memory\n", stderr);
    return STATUS_UNMET;
}

int print_text(char *text, struct libbind_error **error)
{
    if (!text)
        return report_error(*error);
    fputs(text, stdout);
    free(text);
    return STATUS_OK;
}

int write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    if (!file || fclose(file) != 0 || !written)
        return report(STATUS_UNMET, "cannot write '%s': %s", path, strerror(errno));
    return STATUS_OK;
}
