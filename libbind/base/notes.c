#include "base/notes.h"

#include <stdlib.h>
#include <string.h>

void note_add(struct notes *notes, enum libbind_note kind, enum libbind_scope scope, const char *id,
              const char *format, ...)
{
    struct text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&text, format, arguments);
    va_end(arguments);

    struct note note = {kind, scope, id, text_finish(&text, NULL)};
    struct note *list = note.text ? reallocarray(notes->list, notes->count + 1, sizeof note) : NULL;
    if (!list) {
        free(note.text);
        notes->failed = true;
        return;
    }
    make_printable(note.text);
    notes->list = list;
    notes->list[notes->count++] = note;
}

bool notes_have(const struct notes *notes, const char *id)
{
    for (unsigned i = 0; i < notes->count; i++) {
        if (strcmp(notes->list[i].id, id) == 0)
            return true;
    }
    return false;
}

void notes_clear(struct notes *notes)
{
    for (unsigned i = 0; i < notes->count; i++)
        free(notes->list[i].text);
    free(notes->list);
    *notes = (struct notes){0};
}
