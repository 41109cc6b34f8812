/* Command lines. A subcommand's options are one table, which gives both parsing and --help. */
#pragma once

#include <libbind.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MAX_OPTIONS = 16
};

struct command_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its name in --help; NULL if the option takes none */
    const char *help;
};

struct arguments {
    const char *values[MAX_OPTIONS]; /* by index in the table; NULL if absent, "" for a switch */
    char *words;                     /* the operands joined by commas, or NULL */
    struct libbind_policy *policy;   /* what they say, if the subcommand takes one */
    char **command;                  /* not empty, if it takes one */
    const char **operands;           /* if it takes those */
    unsigned operand_count;
};

struct subcommand {
    const char *synopsis; /* what follows "bind-policy " */
    const char *summary;
    const struct command_option *options; /* --help is added */
    unsigned count;
    bool takes_policy;
    bool takes_command;  /* after "--" */
    bool takes_operands; /* that are no policy */

    /* Returns the exit status. */
    int (*run)(const struct arguments *arguments);
};

/* Parses a line that starts with the subcommand's name and runs it, or else answers a call for help
 * or reports the mistake. Options may stand before or after operands. Returns the exit status. */
int run_subcommand(const struct subcommand *subcommand, int argc, char **argv);

/* Reads a decimal number, with spaces round it allowed. */
bool parse_number(const char *text, unsigned *number);

/* Reads the value of option or variable `name`, if `text` is not NULL. Returns an exit status. */
int read_number(const char *name, const char *text, unsigned least, unsigned *number);

/* Finds the known name that a mistyped word is closest to. Starts as {.word = WORD}. */
struct suggestion {
    const char *word;
    const char *name; /* NULL while none is close */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *name);
