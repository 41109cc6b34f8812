#include "base/text.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_PIECE = 128
};

static bool make_room(struct text *text, size_t more)
{
    if (text->failed || text->length + more < text->capacity)
        return !text->failed;

    size_t capacity = 2 * (text->length + more);
    char *data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_vadd(struct text *text, const char *format, va_list arguments)
{
    for (size_t room = USUAL_PIECE; make_room(text, room);) {
        size_t left = text->capacity - text->length;
        va_list copy;

        va_copy(copy, arguments);
        int length = vsnprintf(text->data + text->length, left, format, copy);
        va_end(copy);
        text->failed = length < 0;
        room = (size_t)length;
        if (room < left) {
            text->length += room;
            return;
        }
    }
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vadd(text, format, arguments);
    va_end(arguments);
}

void text_add_item(struct text *text, const char *format, ...)
{
    va_list arguments;

    if (text->length)
        text_add(text, ",");
    va_start(arguments, format);
    text_vadd(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const struct text *text)
{
    return text->data && !text->failed ? text->data : "";
}

char *text_finish(struct text *text, struct libbind_error **error)
{
    if (!text->data)
        text_add(text, "%s", "");
    if (text->failed) {
        text_clear(text);
        fail_memory(error);
        return NULL;
    }

    char *data = text->data;
    *text = (struct text){0};
    return data;
}

void text_clear(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

/* Returns the length of the printable UTF-8 character at `at`, or 0. mbrtowc() would depend on the
 * locale of whatever program the library is in. */
static size_t printable_length(const unsigned char *at)
{
    static const unsigned lowest[] = {0, ' ', 0xa0, 0x800, 0x10000};
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    unsigned code = length > 1 ? *at & (0xffU >> length) : *at;

    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < lowest[length] || code == 0x7f || surrogate || code > 0x10ffff ? 0 : length;
}

void make_printable(char *string)
{
    while (*string) {
        size_t length = printable_length((unsigned char *)string);
        if (!length)
            *string = '?';
        string += length ? length : 1;
    }
}

const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}
