/* Finds what a user who mistyped a word most likely meant. */
#include "input/policy/words.h"

#include <string.h>

/* Longer than any valid word, so the rest of what was typed cannot change which is nearest. */
enum {
    COMPARED = 24
};

/* Counts the insertions, deletions, changes and swaps between two words. A word that opens with
 * the other, as "memory" does with "mem", is one slip away. */
static unsigned slips(const char *typed, const char *valid)
{
    unsigned cost[COMPARED + 1][COMPARED + 1];
    unsigned rows = (unsigned)strnlen(typed, COMPARED);
    unsigned columns = (unsigned)strnlen(valid, COMPARED);

    if (least_of(rows, columns) >= 3 && strncmp(typed, valid, least_of(rows, columns)) == 0)
        return rows != columns;
    for (unsigned i = 0; i <= rows; i++) {
        for (unsigned j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = least_of(least_of(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + (typed[i - 1] != valid[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == valid[j - 2] && typed[i - 2] == valid[j - 1])
                cost[i][j] = least_of(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

/* Other tools' words for ours, which no count of slips would find. */
static const char *translate(const char *typed)
{
    static const char *const synonyms[][2] = {
        {"none", "off"},     {"no", "off"},      {"false", "off"},    {"disable", "off"},
        {"0", "off"},        {"on", "auto"},     {"yes", "auto"},     {"true", "auto"},
        {"default", "auto"}, {"spread", "auto"}, {"scatter", "auto"}, {"close", "compact"},
        {"v", "verbose"},
    };

    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (strcmp(typed, synonyms[i][0]) == 0)
            return synonyms[i][1];
    }
    return typed;
}

static const char *best_value(const struct word_row *row, const char *typed, unsigned *fewest)
{
    const char *best = NULL;

    for (const char *const *value = row->values; *value; value++) {
        unsigned count = strcmp(translate(typed), *value) == 0 ? 0 : slips(typed, *value);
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

void text_add_nearest_word(struct text *text, const char *typed)
{
    unsigned fewest = NONE;
    enum word word = WORD_LAYOUT;
    const char *value = NULL;

    for (enum word i = 0; i < WORD_COUNT; i++) {
        if (word_rows[i].name && slips(typed, word_rows[i].name) < fewest) {
            fewest = slips(typed, word_rows[i].name);
            word = i;
        }
    }
    /* A value without its name, such as "split", is as common a slip as a misspelt name. */
    for (enum word i = 0; i < WORD_COUNT; i++) {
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
