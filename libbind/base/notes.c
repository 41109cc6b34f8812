#include "base/notes.h"

#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void append(struct notes *notes, struct note note,
                                                         const char *format, va_list arguments)
{
    struct text text = {0};

    text_vadd(&text, format, arguments);
    note.text = text_finish(&text, NULL);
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

void note_reason(struct notes *notes, const char *id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append(notes, (struct note){LIBBIND_NOTE_REASON, LIBBIND_SCOPE_STEP, id, NULL}, format,
           arguments);
    va_end(arguments);
}

void note_warning(struct notes *notes, const char *id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append(notes, (struct note){LIBBIND_NOTE_WARNING, LIBBIND_SCOPE_STEP, id, NULL}, format,
           arguments);
    va_end(arguments);
}

void note_add(struct notes *notes, enum libbind_note kind, enum libbind_scope scope, const char *id,
              const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    append(notes, (struct note){kind, scope, id, NULL}, format, arguments);
    va_end(arguments);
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
