/* Turns text into a policy. The text may come from a job and be read by a root process. */
#include "base/error.h"
#include "input/policy/words.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static char *trim(char *string)
{
    char *start = string + strspn(string, BLANKS);
    size_t length = strlen(start);

    while (length && strchr(BLANKS, start[length - 1]))
        length--;
    start[length] = '\0';
    return start;
}

/* Cuts `string` at the first `mark` and returns what follows, or NULL. */
static char *cut_at(char *string, char mark)
{
    char *rest = strchr(string, mark);

    if (!rest)
        return NULL;
    *rest = '\0';
    return trim(rest + 1);
}

/* Returns NONE unless `value` is a number up to `most`. */
static unsigned read_number(const char *value, unsigned most)
{
    if (!*value || value[strspn(value, DIGITS)])
        return NONE;

    unsigned long number = strtoul(value, NULL, 10);
    return number > most ? NONE : (unsigned)number;
}

static int parse_reserve(struct reserve *reserve, const struct typed *typed,
                         struct libbind_error **error)
{
    const struct word_row *row = &word_rows[WORD_RESERVE];
    const char *level = cut_at(typed->value, ':');
    unsigned cores = read_number(trim(typed->value), row->most);
    unsigned choice = level ? find_value(row, level) : 0;

    if (cores == NONE || choice == NONE)
        return refuse_value(WORD_RESERVE, typed, choice == NONE && *level ? level : typed->value,
                            error);
    *reserve = (struct reserve){cores, LEVEL_NODE - choice};
    return 0;
}

static int parse_list(struct set *set, enum word word, const struct typed *typed,
                      struct libbind_error **error)
{
    if (set_parse(set, typed->value, word_rows[word].most + 1, word_rows[word].name, error) < 0)
        return -1;
    return set_count(set) ? 0 : refuse_value(word, typed, "", error);
}

/* Reads one item of a list, N or N*TASKS, into runs that so far cover `*tasks`. */
static bool read_run(struct task_numbers *numbers, char *item, unsigned most, unsigned *tasks)
{
    const char *times = cut_at(item, '*');
    unsigned value = read_number(trim(item), most);
    unsigned repeat = times ? read_number(times, MAX_TASKS) : 1;
    bool continues = numbers->count && numbers->runs[numbers->count - 1].value == value;

    if (value == NONE || repeat == NONE || !repeat || *tasks + repeat > MAX_TASKS ||
        (!continues && numbers->count == MAX_RUNS))
        return false;
    *tasks += repeat;
    numbers->count += !continues;
    numbers->runs[numbers->count - 1].value = (unsigned short)value;
    numbers->runs[numbers->count - 1].last = (unsigned short)(*tasks - 1);
    return true;
}

/* Returns the largest number of a list, or NONE if the list does not suit its word: every task has
 * threads, and those that take GPUs take equally many. */
static unsigned read_task_numbers(struct task_numbers *numbers, enum word word, char *list)
{
    unsigned tasks = 0;
    unsigned largest = 0;

    numbers->count = 0;
    for (char *item; (item = strsep(&list, ","));) {
        if (!*trim(item))
            continue;
        if (!read_run(numbers, item, word_rows[word].most, &tasks))
            return NONE;
        unsigned value = numbers->runs[numbers->count - 1].value;
        if (word == WORD_THREADS ? !value : value && largest && value != largest)
            return NONE;
        largest = most_of(largest, value);
    }
    return largest;
}

/* Stores a word's named value `choice` or, where that is NONE, its number. */
static void store(struct libbind_policy *policy, enum word word, unsigned choice, unsigned number)
{
    /* clang-format off */
    switch (word) {
    case WORD_LAYOUT: policy->layout = choice; break;
    case WORD_THREADS: policy->threads = number; break;
    case WORD_SPARE: policy->spare = number; break;
    case WORD_SMT: policy->smt = number; break;
    case WORD_BIND: policy->bind = choice; break;
    case WORD_ORDER: policy->order = choice; break;
    case WORD_CORES: policy->cores = choice; break;
    case WORD_MEM: policy->mem = choice; break;
    case WORD_NIC: policy->nic = choice; break;
    case WORD_FABRIC: policy->fabric = choice; break;
    case WORD_ENDPOINTS: policy->endpoints = number; break;
    case WORD_SHARE: policy->share = number; break;
    case WORD_STREAMS: policy->streams = number; policy->streams_auto = !number; break;
    case WORD_OMP: policy->omp = choice; break;
    case WORD_AVOID: policy->avoid |= 1U << (choice & 1); break;
    case WORD_GPU:
        policy->gpu = number ? GPU_COUNT : choice;
        policy->gpus_per_task = number;
        break;
    default: break;
    }
    /* clang-format on */
}

static int parse_value(struct libbind_policy *policy, enum word word, const struct typed *typed,
                       struct libbind_error **error)
{
    const struct word_row *row = &word_rows[word];

    if (row->form == FORM_BARE && typed->value)
        return fail(error, LIBBIND_ERROR_INVALID, "'%s' takes no value; write %s", typed->whole,
                    typed->name);
    if (row->form != FORM_BARE && !typed->value)
        return refuse_value(word, typed, "", error);
    if (row->form == FORM_RESERVE)
        return parse_reserve(&policy->reserve, typed, error);
    if (row->form == FORM_LIST)
        return parse_list(word == WORD_CPUS ? &policy->cpus : &policy->numa, word, typed, error);

    const char *value = typed->value ? typed->value : typed->name;
    unsigned choice = find_value(row, value);
    unsigned number = choice == NONE ? read_number(value, row->most) : 0;
    if (row->form == FORM_TASKS) {
        struct task_numbers *list = word == WORD_GPU ? &policy->task_gpus : &policy->task_threads;
        list->count = number != 0;
        list->runs[0].value = (unsigned short)number;
        if (strpbrk(value, ",*") && (number = read_task_numbers(list, word, typed->value)) == NONE)
            return refuse_list(word, typed, error);
    }
    if (choice == NONE && (number == NONE || number < least_number(word)))
        return refuse_value(word, typed, value, error);
    store(policy, word, choice, number);
    return 0;
}

static int parse_word(struct libbind_policy *policy, const char *whole,
                      struct libbind_error **error)
{
    char scratch[MAX_POLICY_BYTES + 1];

    /* Not tolower(), which follows the locale: in Turkish "BIND" would not be a word. */
    for (size_t i = 0; !i || whole[i - 1]; i++)
        scratch[i] = (char)(whole[i] >= 'A' && whole[i] <= 'Z' ? whole[i] - 'A' + 'a' : whole[i]);

    struct typed typed = {.whole = whole, .value = cut_at(scratch, '=')};
    typed.name = trim(scratch);

    enum word word = find_word(typed.name);
    if (word == WORD_COUNT)
        return refuse_name(&typed, error);
    policy->asked |= 1U << word;
    return parse_value(policy, word, &typed, error);
}

/* Ends the first word of `text` and returns the rest, or NULL. A comma before a digit continues a
 * list. */
static char *cut_word(char *text)
{
    for (char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ',')) {
        if (!strspn(comma + strspn(comma, "," BLANKS), DIGITS)) {
            *comma = '\0';
            return comma + 1;
        }
    }
    return NULL;
}

static int parse_words(struct libbind_policy *policy, const char *text,
                       struct libbind_error **error)
{
    char copy[MAX_POLICY_BYTES + 1];
    size_t length = strnlen(text, sizeof copy);

    if (length > MAX_POLICY_BYTES)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "the policy '%.24s...' is longer than the limit of %d bytes", text,
                    MAX_POLICY_BYTES);
    memcpy(copy, text, length + 1);
    char *first = copy + strspn(copy, BLANKS); /* may be a step's '+', which a launch reads */
    for (char *word = first + (*first == '+'), *rest; word; word = rest) {
        rest = cut_word(word);
        word = trim(word);
        if (*word && parse_word(policy, word, error) < 0)
            return -1;
    }
    return 0;
}

int reserve_parse(struct reserve *reserve, const char *value, struct libbind_error **error)
{
    struct libbind_policy policy = {0};
    struct text word = {0};

    text_add(&word, "reserve=%s", value);
    int status = word.failed ? fail_memory(error) : parse_words(&policy, word.data, error);
    text_clear(&word);
    if (status < 0)
        return -1;
    if (policy.asked != 1U << WORD_RESERVE)
        return fail(error, LIBBIND_ERROR_INVALID, "'%s' is more than a value of reserve=", value);
    *reserve = policy.reserve;
    return 0;
}

int policy_overlay(struct libbind_policy *policy, const char *text, struct libbind_error **error)
{
    policy->asked = 0;
    if (parse_words(policy, text ? text : "", error) < 0)
        return -1;
    policy->given |= policy->asked;
    /* Over a policy that binds nothing, whoever asks for something means to have it. */
    bool wants_binding = policy->layout == LAYOUT_SAFE
                             ? policy->asked & ~SAFE_WORDS
                             : policy->layout == LAYOUT_OFF && policy_asks_any(policy);
    if (wants_binding && !policy_asks(policy, WORD_LAYOUT))
        policy->layout = LAYOUT_AUTO;
    return 0;
}

struct libbind_policy *libbind_policy_parse(const struct libbind_policy *site, const char *text,
                                            struct libbind_error **error)
{
    struct libbind_policy *policy = malloc(sizeof *policy);

    if (!policy) {
        fail_memory(error);
        return NULL;
    }
    *policy = site ? *site : default_policy;
    policy->by_default = false;
    if (policy_overlay(policy, text, error) == 0)
        return policy;
    free(policy);
    return NULL;
}
