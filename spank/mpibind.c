#include "mpibind.h"

#include "base/strings.h"
#include "numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTION_LENGTH = 4096
};

/* As in mpibind, the last word about each of these holds. */
enum topic {
    MODE,
    GPU,
    VERBOSE,
    HELP,
    NOTHING, /* what the word asks for is how we behave anyway, or has no counterpart */
    TOPICS,
};

static const struct {
    const char *theirs; /* words that mean the same, separated by spaces */
    enum topic topic;
    const char *ours;
} words[] = {
    {"on", MODE, "auto"},
    {"off", MODE, "off"},
    {"gpu gpu:1", GPU, "gpu=split"},
    {"gpu:0", GPU, "gpu=off"},
    {"visdevs", GPU, "gpu=all"},
    {"v verbose debug", VERBOSE, "verbose"},
    {"v:0", VERBOSE, ""},
    {"h help", HELP, "help"},
    {"master master:0 master:1 greedy greedy:0 greedy:1 omp_places omp_proc_bind", NOTHING, ""},
};

static bool translate(const char *word, const char *chosen[TOPICS], unsigned *smt)
{
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (list_has(words[i].theirs, " ", word, strlen(word))) {
            chosen[words[i].topic] = words[i].ours;
            return true;
        }
    }
    unsigned level;
    if (parse_count(after_start(word, "v:"), &level)) {
        chosen[VERBOSE] = "verbose";
        return true;
    }
    return parse_count(after_start(word, "smt:"), smt) && *smt > 0;
}

bool mpibind_option_policy(const char *option, char **policy)
{
    /* A bare --mpibind. Slurm hands on the missing value as an empty one, or as printf() does. */
    if (!*option || strcmp(option, "(null)") == 0)
        option = "on";
    char copy[MAX_OPTION_LENGTH + 1];
    if (snprintf(copy, sizeof copy, "%s", option) > MAX_OPTION_LENGTH)
        return false;

    const char *chosen[TOPICS] = {[MODE] = "", [VERBOSE] = "", [HELP] = ""};
    unsigned smt = 0;
    char *rest;
    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        if (!translate(word, chosen, &smt))
            return false;
    }
    /* A script that turns mpibind on counts on each task seeing only its own GPUs. */
    if (!chosen[GPU])
        chosen[GPU] = strcmp(chosen[MODE], "auto") == 0 ? "gpu=split" : "";

    /* A precision of 0 prints nothing for 0. The policy's parser passes over empty words. */
    if (asprintf(policy, "%s,%s,%s,%s,%s%.0u", chosen[MODE], chosen[GPU], chosen[VERBOSE],
                 chosen[HELP], smt ? "smt=" : "", smt) < 0)
        *policy = NULL;
    return true;
}

bool mpibind_restrict_policy(const char *list, const char *type, char **policy)
{
    bool memory = type && strcmp(type, "mem") == 0;
    struct set numbers;
    struct text text = {0};

    if ((type && !memory && strcmp(type, "cpu") != 0) || !parse_list(list, MAX_CPUS, &numbers))
        return false;
    text_add(&text, "%s=", memory ? "numa" : "cpus");
    text_add_set(&text, &numbers);
    *policy = text_finish(&text, NULL);
    return true;
}
