/* What a policy says, as flags and as text. */
#include "base/error.h"
#include "input/policy/words.h"

#include <stdlib.h>
#include <string.h>

const struct libbind_policy default_policy;

unsigned task_number(const struct task_numbers *numbers, unsigned task)
{
    unsigned low = 0;

    if (!numbers->count)
        return 0;
    for (unsigned high = numbers->count - 1; low < high;) {
        unsigned middle = (low + high) / 2;
        if (numbers->runs[middle].last < task)
            low = middle + 1;
        else
            high = middle;
    }
    return numbers->runs[low].value;
}

void policy_reduce_to_safe(struct libbind_policy *policy)
{
    unsigned kept = SAFE_WORDS | 1U << WORD_LAYOUT;

    *policy = (struct libbind_policy){
        .given = policy->given & kept,
        .asked = policy->asked & kept,
        .by_default = policy->by_default,
        .layout = LAYOUT_SAFE,
        .mem = MEM_OFF,
        .omp = OMP_OFF,
        .fabric = policy->fabric,
        .endpoints = policy->endpoints,
        .share = policy->share,
        .streams = policy->streams,
        .streams_auto = policy->streams_auto,
        .avoid = policy->avoid,
    };
}

bool policy_declares(const struct libbind_policy *policy)
{
    if (policy->layout == LAYOUT_OFF || policy->fabric == FABRIC_OFF ||
        policy->fabric == FABRIC_TCP)
        return false;
    return policy->fabric != FABRIC_AUTO || policy->endpoints || policy->share || policy->streams;
}

unsigned libbind_policy_flags(const struct libbind_policy *policy)
{
    if (!policy)
        return 0;
    return (policy->layout == LAYOUT_OFF ? LIBBIND_POLICY_OFF : 0) |
           (policy->layout == LAYOUT_SAFE ? LIBBIND_POLICY_SAFE : 0) |
           (policy_gives(policy, WORD_VERBOSE) ? LIBBIND_POLICY_VERBOSE : 0) |
           (policy_gives(policy, WORD_HELP) ? LIBBIND_POLICY_HELP : 0) |
           (policy_asks_any(policy) ? LIBBIND_POLICY_ASKS : 0) |
           (policy_declares(policy) ? LIBBIND_POLICY_DECLARES : 0);
}

static void add_task_numbers(struct text *text, const struct task_numbers *numbers)
{
    for (unsigned i = 0, first = 0; i < numbers->count; first = numbers->runs[i++].last + 1U) {
        unsigned tasks = numbers->runs[i].last + 1U - first;
        text_add(text, "%s%u", i ? "," : "", numbers->runs[i].value);
        if (tasks > 1)
            text_add(text, "*%u", tasks);
    }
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
        [WORD_SPARE] = policy->spare,
    };
    const struct word_row *row = &word_rows[word];
    const struct task_numbers *list = word == WORD_GPU ? &policy->task_gpus : &policy->task_threads;

    if (word == WORD_AVOID) {
        for (unsigned i = 0; row->values[i]; i++) {
            if (policy->avoid >> i & 1)
                text_add_item(text, "%s=%s", row->name, row->values[i]);
        }
    } else if (row->form == FORM_LIST) {
        text_add_item(text, "%s=", row->name);
        text_add_set(text, word == WORD_CPUS ? &policy->cpus : &policy->numa);
    } else if (row->form == FORM_TASKS && list->count > 1) {
        text_add_item(text, "%s=", row->name);
        add_task_numbers(text, list);
    } else if (row->form == FORM_RESERVE) {
        text_add_item(text, "%s=%u", row->name, policy->reserve.cores);
        if (policy->reserve.level != LEVEL_NODE)
            text_add(text, ":%s", policy_value_name(WORD_BIND, policy->reserve.level));
    } else if (row->form == FORM_BARE) {
        text_add_item(text, "%s", row->values[choices[word]]);
    } else if (numbers[word] || !row->values[0]) {
        text_add_item(text, "%s=%u", row->name, numbers[word]);
    } else {
        text_add_item(text, "%s=%s", row->name, row->values[choices[word]]);
    }
}

char *libbind_policy_text(const struct libbind_policy *policy, struct libbind_error **error)
{
    struct text text = {0};

    policy = policy ? policy : &default_policy;
    for (enum word word = 0; word < WORD_COUNT; word++) {
        if (word == WORD_LAYOUT || policy_gives(policy, word))
            text_add_word(&text, policy, word);
    }
    return text_finish(&text, error);
}

enum libbind_origin libbind_policy_origin(const struct libbind_policy *policy, const char *word)
{
    enum word found = policy && word ? find_word(word) : WORD_COUNT;

    if (found == WORD_COUNT || !policy_gives(policy, found) ||
        (found == WORD_LAYOUT && find_value(&word_rows[found], word) != policy->layout))
        return LIBBIND_ORIGIN_NONE;
    return policy_asks(policy, found) ? LIBBIND_ORIGIN_JOB : LIBBIND_ORIGIN_SITE;
}

char *libbind_policy_word(const struct libbind_policy *policy, const char *word,
                          struct libbind_error **error)
{
    struct text text = {0};

    if (!word || find_word(word) == WORD_COUNT) {
        fail(error, LIBBIND_ERROR_INVALID, "'%s' is not a policy word", word ? word : "");
        return NULL;
    }
    if (libbind_policy_origin(policy, word) != LIBBIND_ORIGIN_NONE)
        text_add_word(&text, policy, find_word(word));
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
