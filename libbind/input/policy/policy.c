/* What a policy says, as flags and as text. */
#include "input/policy/words.h"

#include <stdlib.h>
#include <string.h>

bool policy_declares(const struct libbind_policy *policy)
{
    if (policy->layout == LAYOUT_OFF || policy->fabric == FABRIC_OFF ||
        policy->fabric == FABRIC_TCP)
        return false;
    return policy->fabric != FABRIC_AUTO || policy->endpoints || policy->share || policy->streams;
}

unsigned libbind_policy_flags(const struct libbind_policy *policy)
{
    return (policy->layout == LAYOUT_OFF ? LIBBIND_POLICY_OFF : 0) |
           (policy_gives(policy, WORD_VERBOSE) ? LIBBIND_POLICY_VERBOSE : 0) |
           (policy_gives(policy, WORD_HELP) ? LIBBIND_POLICY_HELP : 0) |
           (policy_asks_any(policy) ? LIBBIND_POLICY_ASKS : 0) |
           (policy_declares(policy) ? LIBBIND_POLICY_DECLARES : 0);
}

void text_add_word(struct text *text, const struct libbind_policy *policy, enum word word)
{
    const unsigned choices[WORD_COUNT] = {
        [WORD_LAYOUT] = policy->layout, [WORD_BIND] = policy->bind,
        [WORD_ORDER] = policy->order,   [WORD_CORES] = policy->cores,
        [WORD_MEM] = policy->mem,       [WORD_GPU] = policy->gpu,
        [WORD_NIC] = policy->nic,       [WORD_FABRIC] = policy->fabric,
        [WORD_OMP] = policy->omp,
    };
    const unsigned numbers[WORD_COUNT] = {
        [WORD_THREADS] = policy->threads,   [WORD_SMT] = policy->smt,
        [WORD_GPU] = policy->gpus_per_task, [WORD_ENDPOINTS] = policy->endpoints,
        [WORD_SHARE] = policy->share,       [WORD_STREAMS] = policy->streams,
    };
    const struct word_row *row = &word_rows[word];

    if (word == WORD_AVOID) {
        for (unsigned i = 0; row->values[i]; i++) {
            if (policy->avoid >> i & 1)
                text_add_item(text, "%s=%s", row->name, row->values[i]);
        }
    } else if (row->form == FORM_LIST) {
        text_add_item(text, "%s=", row->name);
        text_add_set(text, word == WORD_CPUS ? &policy->cpus : &policy->numa);
    } else if (row->form == FORM_RESERVE) {
        text_add_item(text, "%s=%u", row->name, policy->reserve.cores);
        if (policy->reserve.level != LEVEL_NODE)
            text_add(text, ":%s", policy_value_name(WORD_BIND, policy->reserve.level));
    } else if (row->form == FORM_BARE) {
        text_add_item(text, "%s", row->values[choices[word]]);
    } else if (numbers[word]) {
        text_add_item(text, "%s=%u", row->name, numbers[word]);
    } else {
        text_add_item(text, "%s=%s", row->name, row->values[choices[word]]);
    }
}

char *libbind_policy_text(const struct libbind_policy *policy, struct libbind_error **error)
{
    struct text text = {0};

    for (enum word word = 0; word < WORD_COUNT; word++) {
        if (word == WORD_LAYOUT || policy_gives(policy, word))
            text_add_word(&text, policy, word);
    }
    return text_finish(&text, error);
}

char *libbind_policy_help(struct libbind_error **error)
{
    struct text text = {0};

    text_add(&text, "A policy is words separated by commas, such as threads=4,gpu=split.\n"
                    "The first value of each word is its default. See bind-policy(7).\n\n");
    for (enum word word = 0; word < WORD_COUNT; word++) {
        text_add_usage(&text, word);
        for (const char *line = word_rows[word].meaning; *line;) {
            size_t length = strcspn(line, "\n");
            text_add(&text, "\n    %.*s", (int)length, line);
            line += length + (line[length] != '\0');
        }
        text_add(&text, "\n");
    }
    return text_finish(&text, error);
}

void libbind_policy_free(struct libbind_policy *policy)
{
    free(policy);
}
