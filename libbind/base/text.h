/* Text of any length. A failed allocation is remembered and reported once, by text_finish(). */
#pragma once

#include <libbind.h>
#include <stdarg.h>
#include <stdbool.h>

/* Starts as {0}. */
struct text {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
};

void text_add(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vadd(struct text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* As text_add(), after a comma unless the text is empty. */
void text_add_item(struct text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds bytes as they are, NULs included. */
void text_add_bytes(struct text *text, const void *bytes, size_t size);

/* Adds a string in JSON's quotes. Bytes that are not UTF-8 become U+FFFD. */
void text_add_json(struct text *text, const char *string, size_t length);

/* Returns the string so far, which the text still owns; "" after a failure. */
const char *text_string(const struct text *text);

/* Hands over the string, "" if nothing was added, and leaves the text empty. */
char *text_finish(struct text *text, struct libbind_error **error);

/* Frees the string and leaves the text empty. */
void text_clear(struct text *text);

/* Likewise for a text that went into something else, whose `failed` it sets if it failed itself. */
void text_drop(struct text *text, bool *failed);

/* Replaces control characters and bytes that are not UTF-8 with '?'. */
void make_printable(char *string);

/* Returns "s" unless `count` is 1. */
const char *plural(unsigned count);
