/* The reasons and warnings that come with a plan. */
#pragma once

#include "base/text.h"

struct note {
    enum libbind_note kind;
    enum libbind_scope scope;
    const char *id;
    char *text;
};

/* Starts as {0}. */
struct notes {
    struct note *list;
    unsigned count;
    bool failed; /* an allocation did, here or while a note was being written */
};

/* Adds a sentence with no capital and no full stop. `id` is a constant that names its subject. */
void note_add(struct notes *notes, enum libbind_note kind, enum libbind_scope scope, const char *id,
              const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Why a choice fell as it did, and a warning, which the step's other nodes would give too. */
#define note_reason(notes, ...)                                                                    \
    note_add(notes, LIBBIND_NOTE_REASON, LIBBIND_SCOPE_STEP, __VA_ARGS__)
#define note_warning(notes, ...)                                                                   \
    note_add(notes, LIBBIND_NOTE_WARNING, LIBBIND_SCOPE_STEP, __VA_ARGS__)

bool notes_have(const struct notes *notes, const char *id);

void notes_clear(struct notes *notes);
