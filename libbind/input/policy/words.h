/* The one table of policy words, from which parsing, printing and `help` all follow. */
#pragma once

#include "input/policy/policy.h"

#define BLANKS " \t\r\n"

enum form {
    FORM_BARE,    /* each of `values` is a word by itself */
    FORM_VALUE,   /* name=, then one of `values` or, if `most` allows, a number */
    FORM_TASKS,   /* the same, or a number for each task in turn */
    FORM_LIST,    /* name=, then a list of numbers up to `most` */
    FORM_RESERVE, /* name=, then a number and perhaps one of `values` */
};

enum {
    MAX_VALUES = 6
};

struct word_row {
    const char *name;
    enum form form;
    unsigned most;
    const char *values[MAX_VALUES + 1]; /* in the order of the word's enum, then NULL */
    const char *meaning;
};

extern const struct word_row word_rows[WORD_COUNT];

/* Returns the index of one of a row's values, or NONE. */
unsigned find_value(const struct word_row *row, const char *value);

/* Returns the word that has a name, or WORD_COUNT. */
enum word find_word(const char *name);

/* Adds how a word is typed, such as "smt=all|N". */
void text_add_usage(struct text *text, enum word word);

/* Returns the least number that a word takes. With 0, a job can undo its site's word. */
static inline unsigned least_number(enum word word)
{
    return word != WORD_RESERVE && word != WORD_SPARE;
}

/* A word cut at its '=', in lower case. */
struct typed {
    const char *whole; /* as the user wrote it, for messages */
    char *name;
    char *value; /* NULL without '=' */
};

/* Each stores an error that says what to type instead, and returns -1. `value` is the part that is
 * wrong, or "" if it is missing. */
int refuse_name(const struct typed *typed, struct libbind_error **error);
int refuse_value(enum word word, const struct typed *typed, const char *value,
                 struct libbind_error **error);
int refuse_list(enum word word, const struct typed *typed, struct libbind_error **error);
