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

/* Each adds a sentence with no capital and no full stop. `id` is a constant that names its subject.
 */

/* Why a choice fell as it did. */
void note_reason(struct notes *notes, const char *id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A warning that the step's other nodes would give too. */
void note_warning(struct notes *notes, const char *id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void note_add(struct notes *notes, enum libbind_note kind, enum libbind_scope scope, const char *id,
              const char *format, ...) __attribute__((format(printf, 5, 6)));

bool notes_have(const struct notes *notes, const char *id);

void notes_clear(struct notes *notes);
