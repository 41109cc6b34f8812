#include "arguments.h"

#include "../libbind/base/spelling.h"
#include "allocate.h"
#include "report.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    OPERAND = 1,     /* what getopt returns for one when its letters start with '-' */
    FIRST_KEY = 256, /* of the long options, above every letter */
    HELP_COLUMN = 30,
    MAX_TYPOS = 2,
};

static const struct command_option help_option = {"help", 'h', NULL, "print this help"};

bool parse_number(const char *text, unsigned *number)
{
    text += strspn(text, " \t");
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || end[strspn(end, " \t\r\n")] || value > UINT_MAX)
        return false;
    *number = (unsigned)value;
    return true;
}

int read_number(const char *name, const char *text, unsigned least, unsigned *number)
{
    if (!text || (parse_number(text, number) && *number >= least))
        return STATUS_OK;
    if (*text && !text[strspn(text, "0123456789")] && !parse_number(text, number))
        return report(STATUS_INVALID, "%s: '%s' is too large", name, text);
    return report(STATUS_INVALID, "%s needs a whole number from %u up, not '%s'", name, least,
                  text);
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    char *typed = need(strndup(suggestion->word, strcspn(suggestion->word, "=")));
    for (char *c = typed; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    size_t distance = count_slips(typed, name);
    free(typed);
    if (distance <= MAX_TYPOS && (!suggestion->name || distance < suggestion->distance)) {
        suggestion->name = name;
        suggestion->distance = distance;
    }
}

static const struct command_option *option_at(const struct subcommand *subcommand, unsigned index)
{
    return index < subcommand->count ? &subcommand->options[index] : &help_option;
}

/* Returns the index of the option that getopt calls `key`, or -1. */
static int find_option(const struct subcommand *subcommand, int key)
{
    for (unsigned i = 0; key && i <= subcommand->count; i++)
        if (key == option_at(subcommand, i)->letter || key == FIRST_KEY + (int)i)
            return (int)i;
    return -1;
}

static void print_help(const struct subcommand *subcommand)
{
    printf("Usage: bind-policy %s\n\n%s\n\n", subcommand->synopsis, subcommand->summary);
    for (unsigned i = 0; i <= subcommand->count; i++) {
        const struct command_option *option = option_at(subcommand, i);
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", MAX(HELP_COLUMN - width, 1), "", option->help);
    }
    if (subcommand->takes_policy)
        puts("\n'bind-policy plan help' lists the words of a policy.");
}

static int refuse_command(const struct subcommand *subcommand)
{
    return report(STATUS_INVALID, "the command must follow '--'; usage: bind-policy %s",
                  subcommand->synopsis);
}

static bool has_separator(char **argv)
{
    while (*argv && strcmp(*argv, "--") != 0)
        argv++;
    return *argv != NULL;
}

/* Returns the policy in an argument that was copied from srun's command line, or NULL. */
static const char *srun_policy(const char *word)
{
    static const char option[] = "--bind-policy=";
    return strncmp(word, option, strlen(option)) == 0 ? word + strlen(option) : NULL;
}

/* `word` is the argument that getopt stopped at. */
static int refuse_option(const struct subcommand *subcommand, const char *word)
{
    int known = find_option(subcommand, optopt);
    if (known >= 0) {
        const struct command_option *option = option_at(subcommand, (unsigned)known);
        if (option->value)
            return report(STATUS_INVALID, "'%s' needs a value: --%s %s", word, option->name,
                          option->value);
        return report(STATUS_INVALID, "'%s': --%s takes no value", word, option->name);
    }
    struct suggestion nearest = {.word = word + strspn(word, "-")};
    for (unsigned i = 0; i <= subcommand->count; i++)
        suggestion_consider(&nearest, option_at(subcommand, i)->name);
    if (nearest.name)
        return report(STATUS_INVALID, "unknown option '%s'; did you mean --%s?", word,
                      nearest.name);
    return report(STATUS_INVALID, "unknown option '%s'; usage: bind-policy %s", word,
                  subcommand->synopsis);
}

static int add_operand(const struct subcommand *subcommand, struct arguments *arguments,
                       const char *word)
{
    if (subcommand->takes_operands) {
        *APPEND(arguments->operands, arguments->operand_count) = word;
        return STATUS_OK;
    }
    if (!subcommand->takes_policy)
        return report(STATUS_INVALID, "unexpected '%s'; usage: bind-policy %s", word,
                      subcommand->synopsis);
    unsigned tasks;
    if (!arguments->words && parse_number(word, &tasks))
        return report(STATUS_INVALID, "'%s' is not a policy; for that many tasks, give -n %u", word,
                      tasks);
    char *before = arguments->words;
    arguments->words = before ? format_text("%s,%s", before, word) : need(strdup(word));
    free(before);
    return STATUS_OK;
}

static int parse(const struct subcommand *subcommand, int argc, char **argv,
                 struct arguments *arguments)
{
    struct option names[MAX_OPTIONS + 1] = {0};
    char letters[2 * MAX_OPTIONS + 2] = "-";
    char *end = letters + 1;
    for (unsigned i = 0; i <= subcommand->count; i++) {
        const struct command_option *option = option_at(subcommand, i);
        names[i] = (struct option){option->name, option->value != NULL, NULL, FIRST_KEY + (int)i};
        if (option->letter)
            *end++ = option->letter;
        if (option->letter && option->value)
            *end++ = ':';
    }

    opterr = 0;
    int status = STATUS_OK;
    while (status == STATUS_OK) {
        const char *word = argv[optind];
        int key = getopt_long(argc, argv, letters, names, NULL);
        if (key == -1)
            break;
        int index = find_option(subcommand, key);
        const char *value = optarg ? optarg : "";
        if (index >= 0)
            arguments->values[index] = value;
        else if (key == OPERAND)
            status = add_operand(subcommand, arguments, value);
        else if (subcommand->takes_policy && srun_policy(word))
            status = add_operand(subcommand, arguments, srun_policy(word));
        else if (subcommand->takes_command && arguments->words && !has_separator(argv))
            status = refuse_command(subcommand); /* the option is the command's own */
        else
            status = refuse_option(subcommand, word);
    }
    /* What follows "--" is the command, or else more operands. */
    arguments->command = argv + optind;
    while (status == STATUS_OK && !subcommand->takes_command && optind < argc)
        status = add_operand(subcommand, arguments, argv[optind++]);
    return status;
}

static int run_with_policy(const struct subcommand *subcommand, struct arguments *arguments)
{
    struct libbind_error *error = NULL;
    arguments->policy = libbind_policy_parse(NULL, arguments->words, &error);
    if (arguments->policy && libbind_policy_flags(arguments->policy) & LIBBIND_POLICY_HELP)
        return print_text(libbind_policy_help(&error), &error);

    /* This comes first, since a command without its "--" is also a wrong policy. */
    if (subcommand->takes_command && !arguments->command[0]) {
        libbind_error_free(error);
        return refuse_command(subcommand);
    }
    return arguments->policy ? subcommand->run(arguments) : report_error(error);
}

int run_subcommand(const struct subcommand *subcommand, int argc, char **argv)
{
    struct arguments arguments = {0};
    int status = parse(subcommand, argc, argv, &arguments);
    if (status == STATUS_OK && arguments.values[subcommand->count])
        print_help(subcommand);
    else if (status == STATUS_OK)
        status = subcommand->takes_policy ? run_with_policy(subcommand, &arguments)
                                          : subcommand->run(&arguments);
    libbind_policy_free(arguments.policy);
    free(arguments.words);
    free(arguments.operands);
    return status;
}
