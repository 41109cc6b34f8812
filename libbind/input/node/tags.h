/* Splits XML text into tags. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define XML_BLANKS " \t\r\n"

/* A piece of the text, with no NUL after it. `start` is NULL for one that is absent. */
struct piece {
    const char *start;
    size_t length;
};

struct tag {
    const char *start;
    struct piece name;
    bool opens; /* both hold for <name/> */
    bool closes;
};

enum scan {
    SCAN_TAG,
    SCAN_END,       /* of the text, perhaps inside a tag */
    SCAN_MALFORMED, /* at the tag's start */
};

/* Finds the next tag and moves `at` past it. Declarations and comments on the way are blanked. */
enum scan tag_next(char **at, struct tag *tag);

/* Returns an attribute's value. */
struct piece tag_value(const struct tag *tag, const char *name);

bool piece_is(struct piece piece, const char *string);

/* Returns the decimal number that a value starts with, or NONE. */
unsigned piece_number(struct piece piece);
