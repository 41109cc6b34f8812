/* Finds what a user who mistyped a word most likely meant. */
#include "base/spelling.h"
#include "input/policy/words.h"

#include <string.h>

/* Other tools' words for ours, which no count of slips would find. */
static const char *translate(const char *typed)
{
    static const char *const synonyms[][2] = {
        {"none", "off"},     {"no", "off"},         {"false", "off"},    {"disable", "off"},
        {"0", "off"},        {"on", "auto"},        {"yes", "auto"},     {"true", "auto"},
        {"default", "auto"}, {"spread", "auto"},    {"scatter", "auto"}, {"close", "compact"},
        {"v", "verbose"},    {"packed", "compact"},
    };

    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (strcmp(typed, synonyms[i][0]) == 0)
            return synonyms[i][1];
    }
    return typed;
}

const char *advice_for_word(const char *typed)
{
    if (strcmp(typed, "quiet") == 0 || strcmp(typed, "q") == 0)
        return "nothing but warnings is printed unless you give 'verbose'";
    if (strcmp(typed, "block") == 0)
        return "tasks are numbered along the CPUs by default, and 'compact' fills one domain after "
               "another";
    return NULL;
}

const char *advice_for_value(enum word word, const char *typed)
{
    if (word == WORD_BIND && strcmp(translate(typed), "off") == 0)
        return "To bind nothing, write 'off' by itself";
    if (word == WORD_CORES && *typed >= '1' && *typed <= '9')
        return "For N cores a task, write threads=N";
    return NULL;
}

static const char *best_value(const struct word_row *row, const char *typed, unsigned *fewest)
{
    const char *best = NULL;

    for (const char *const *value = row->values; *value; value++) {
        unsigned count = strcmp(translate(typed), *value) == 0 ? 0 : count_slips(typed, *value);
        if (count < *fewest) {
            *fewest = count;
            best = *value;
        }
    }
    return best;
}

const char *nearest_value(enum word word, const char *typed)
{
    unsigned fewest = strlen(typed) > 3 ? 3 : 2;

    return best_value(&word_rows[word], typed, &fewest);
}

void text_add_nearest_word(struct text *text, const char *typed, const char *typed_value)
{
    unsigned fewest = NONE;
    enum word word = WORD_LAYOUT;
    const char *value = NULL;

    for (enum word i = 0; i < WORD_COUNT; i++) {
        const char *name = word_rows[i].name;
        unsigned slips = name ? count_slips(typed, name) : NONE;

        /* The first letter is seldom the slip: "gpus" is gpu= and not cpus=. */
        if (slips < fewest || (name && slips == fewest && *name == *typed)) {
            fewest = slips;
            word = i;
        }
    }
    /* A value without its name, such as "split", is as common a slip as a misspelt name. */
    for (enum word i = 0; !typed_value && i < WORD_COUNT; i++) {
        const char *nearer = best_value(&word_rows[i], typed, &fewest);
        if (nearer) {
            word = i;
            value = nearer;
        }
    }
    if (!value)
        text_add_usage(text, word);
    else if (word_rows[word].name)
        text_add(text, "%s=%s", word_rows[word].name, value);
    else
        text_add(text, "%s", value);
}
