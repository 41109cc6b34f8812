#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

struct libbind_error {
    enum libbind_code code;
    char *message;
};

/* Reporting a failed allocation must not need one. It is never written to. */
static struct libbind_error no_memory = {LIBBIND_ERROR_MEMORY, "out of memory"};

int fail_memory(struct libbind_error **error)
{
    if (error)
        *error = &no_memory;
    return -1;
}

int fail_text(struct libbind_error **error, enum libbind_code code, struct text *text)
{
    char *message = text_finish(text, NULL);
    struct libbind_error *made = error && message ? malloc(sizeof *made) : NULL;

    if (!made) {
        free(message);
        return fail_memory(error);
    }
    make_printable(message);
    *made = (struct libbind_error){code, message};
    *error = made;
    return -1;
}

int fail(struct libbind_error **error, enum libbind_code code, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&text, format, arguments);
    va_end(arguments);
    return fail_text(error, code, &text);
}

int fail_system(struct libbind_error **error, const char *format, ...)
{
    int cause = errno;
    struct text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&text, format, arguments);
    va_end(arguments);
    errno = cause;
    text_add(&text, ": %m");
    return fail_text(error, cause == ENOMEM ? LIBBIND_ERROR_MEMORY : LIBBIND_ERROR_SYSTEM, &text);
}

int fail_null(struct libbind_error **error, const char *function, const char *what)
{
    return fail(error, LIBBIND_ERROR_INVALID, "%s() needs %s, and was given NULL", function, what);
}

enum libbind_code libbind_error_code(const struct libbind_error *error)
{
    return error ? error->code : 0;
}

const char *libbind_error_message(const struct libbind_error *error)
{
    return error ? error->message : "";
}

void libbind_error_free(struct libbind_error *error)
{
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}

void libbind_free(void *memory)
{
    free(memory);
}
