/* Refuses a wrong word or value, and says what its user most likely meant. */
#include "base/error.h"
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

/* Adds the valid word that is nearest to a wrong one. `typed_value` may be NULL. */
static void add_nearest_word(struct text *text, const char *typed, const char *typed_value)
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

int refuse_name(const struct typed *typed, struct libbind_error **error)
{
    struct text message = {0};

    text_add(&message, "'%s' is not a policy word; ", typed->whole);
    /* Launchers have these words, and none of ours is like them. */
    if (strcmp(typed->name, "quiet") == 0 || strcmp(typed->name, "q") == 0) {
        text_add(&message, "nothing but warnings is printed unless you give 'verbose'");
    } else if (strcmp(typed->name, "block") == 0) {
        text_add(&message, "tasks are numbered along the CPUs by default, and 'compact' fills one "
                           "domain after another");
    } else {
        if (strpbrk(typed->name, BLANKS ";:"))
            text_add(&message, "write NAME=VALUE, with commas between words. The nearest is '");
        else
            text_add(&message, "the nearest is '");
        add_nearest_word(&message, typed->name, typed->value);
        text_add(&message, "', and 'help' lists them all");
    }
    return fail_text(error, LIBBIND_ERROR_INVALID, &message);
}

int refuse_value(enum word word, const struct typed *typed, const char *value,
                 struct libbind_error **error)
{
    const struct word_row *row = &word_rows[word];
    unsigned too_many_slips = strlen(value) > 3 ? 3 : 2;
    const char *nearest = *value ? best_value(row, value, &too_many_slips) : NULL;
    struct text message = {0};

    text_add(&message, "'%s' %s; write ", typed->whole,
             *value ? "has a wrong value" : "needs a value");
    text_add_usage(&message, word);
    if (row->most && row->form != FORM_LIST)
        text_add(&message, " with N from %u to %u", least_number(word), row->most);
    if (word == WORD_BIND && strcmp(translate(value), "off") == 0)
        text_add(&message, ". To bind nothing, write 'off' by itself");
    else if (word == WORD_CORES && *value >= '1' && *value <= '9')
        text_add(&message, ". For N cores a task, write threads=N");
    else if (strpbrk(value, BLANKS ";="))
        text_add(&message, ", and commas between words");
    else if (nearest && row->name && strcmp(nearest, value) != 0)
        text_add(&message, ". The nearest is '%s'", nearest);
    else if (word == WORD_THREADS)
        text_add(&message, ", or a size for each task, as in threads=16,16,1*4");
    return fail_text(error, LIBBIND_ERROR_INVALID, &message);
}

int refuse_list(enum word word, const struct typed *typed, struct libbind_error **error)
{
    const char *example = word == WORD_THREADS ? "threads=16,16,1*4" : "gpu=1*4,0";

    return fail(error, LIBBIND_ERROR_INVALID,
                "'%s' has a wrong value; write a number from 1 to %u for each task in turn, as in "
                "%s%s. A list covers at most %d tasks, in %d runs of equal numbers",
                typed->whole, word_rows[word].most, example,
                word == WORD_GPU ? ": the same for all, but 0 for tasks that take none" : "",
                MAX_TASKS, MAX_RUNS);
}
