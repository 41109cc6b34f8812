#include "input/node/tags.h"

#include "base/span.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool piece_is(struct piece piece, const char *string)
{
    return piece.start && piece.length == strlen(string) &&
           memcmp(piece.start, string, piece.length) == 0;
}

unsigned piece_number(struct piece piece)
{
    if (!piece.start || !isdigit((unsigned char)*piece.start))
        return NONE;

    unsigned long number = strtoul(piece.start, NULL, 10);
    return number < NONE ? (unsigned)number : NONE;
}

static struct piece take_name(const char **at)
{
    struct piece name = {*at, 0};

    while (isalnum((unsigned char)**at) || (**at && strchr("_-:.", **at)))
        ++*at;
    name.length = (size_t)(*at - name.start);
    *at += strspn(*at, XML_BLANKS);
    return name;
}

/* Moves `at` past NAME="VALUE", or as far as the text looks like that. */
static bool take_attribute(const char **at, struct piece *name, struct piece *value)
{
    *name = take_name(at);
    if (!name->length || **at != '=')
        return false;
    *at += 1 + strspn(*at + 1, XML_BLANKS);
    if (**at != '"' && **at != '\'')
        return false;

    const char *end = strchrnul(*at + 1, **at);
    *value = (struct piece){*at + 1, (size_t)(end - *at - 1)};
    *at = *end ? end + 1 + strspn(end + 1, XML_BLANKS) : end;
    return *end;
}

struct piece tag_value(const struct tag *tag, const char *name)
{
    const char *at = tag->name.start;
    struct piece found;
    struct piece value;

    take_name(&at);
    while (take_attribute(&at, &found, &value))
        if (piece_is(found, name))
            return value;
    return (struct piece){NULL, 0};
}

/* Keeps the line ends, by which messages count. Returns NULL if the remark has no end. */
static char *blank_remark(char *start)
{
    const char *terminator = strncmp(start, "<!--", 4) == 0 ? "-->" : ">";
    char *end = strstr(start + 1, terminator);

    if (!end)
        return NULL;
    for (end += strlen(terminator); start < end; start++)
        *start = *start == '\n' ? '\n' : ' ';
    return end;
}

enum scan tag_next(char **at, struct tag *tag)
{
    char *start = strchr(*at, '<');
    struct piece name;
    struct piece value;

    while (start && (start[1] == '!' || start[1] == '?'))
        if ((start = blank_remark(start)))
            start = strchr(start, '<');
    if (!start)
        return SCAN_END;

    bool closes = start[1] == '/';
    const char *end = start + 1 + closes;

    *tag = (struct tag){start, take_name(&end), !closes, closes};
    while (tag->opens && *end != '/' && *end != '>')
        if (!take_attribute(&end, &name, &value))
            return *end ? SCAN_MALFORMED : SCAN_END;
    if (tag->opens && *end == '/') {
        tag->closes = true;
        end++;
    }
    if (*end != '>' || !tag->name.length)
        return *end ? SCAN_MALFORMED : SCAN_END;
    *at += end + 1 - *at;
    return SCAN_TAG;
}
