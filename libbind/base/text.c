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

void text_add_bytes(struct text *text, const void *bytes, size_t size)
{
    if (!size || !make_room(text, size))
        return;
    memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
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

void text_drop(struct text *text, bool *failed)
{
    *failed |= text->failed;
    text_clear(text);
}

/* Returns the length of the UTF-8 character at `at` and stores its code, or returns 0. mbrtowc()
 * would depend on the locale of whatever program the library is in. */
static size_t decode(const char *string, unsigned *code)
{
    static const unsigned lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)string;
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;

    *code = length > 1 ? *at & (0xffU >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < lowest[length] || surrogate || *code > 0x10ffff ? 0 : length;
}

static bool is_control(unsigned code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

void make_printable(char *string)
{
    while (*string) {
        unsigned code;
        size_t length = decode(string, &code);
        if (length && !is_control(code))
            string += length;
        else
            *string++ = '?';
    }
}

void text_add_json(struct text *text, const char *string, size_t length)
{
    const char *plain = string; /* the start of what needs no escape and is not yet added */
    const char *end = string + length;

    text_add(text, "\"");
    while (string < end) {
        unsigned code;
        size_t size = decode(string, &code);
        size = size <= (size_t)(end - string) ? size : 0;
        if (size && !is_control(code) && code != '"' && code != '\\') {
            string += size;
            continue;
        }
        text_add(text, "%.*s", (int)(string - plain), plain);
        if (size && !is_control(code))
            text_add(text, "\\%c", code);
        else
            text_add(text, "\\u%04x", size ? code : 0xfffd);
        plain = string += size ? size : 1;
    }
    text_add(text, "%.*s\"", (int)(string - plain), plain);
}

const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}
