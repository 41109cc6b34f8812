#include "allocate.h"
#include "arguments.h"
#include "commands.h"
#include "report.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const struct subcommand *subcommand;
    const char *summary;
} commands[] = {
    {"plan", &plan_subcommand,
     "print where a step's tasks would run, on this machine or any other"},
    {"exec", &exec_subcommand, "bind one task of any launcher, then run its program"},
    {"show", &show_subcommand, "print what the calling task is really bound to"},
    {"audit", &audit_subcommand, "find what is wrong with the binding of running tasks"},
    {"report", &report_subcommand,
     "sum up the plugin's records: what steps got, and what auto would do"},
    {"doctor", &doctor_subcommand, "check this node's fabric contexts, libraries and plugin"},
};

static void print_help(FILE *stream)
{
    fputs("Usage: bind-policy COMMAND [ARGUMENT...]\n"
          "       bind-policy --help | --version\n\n",
          stream);
    for (size_t i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-8s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'bind-policy COMMAND --help' lists a command's options, and\n"
          "'bind-policy plan help' the words of a policy.\n",
          stream);
}

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static int dispatch(int argc, char **argv)
{
    const char *word = argv[0];
    if (is(word, "--help") || is(word, "-h") || is(word, "help")) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (is(word, "--version") || is(word, "-V")) {
        printf("bind-policy %s\n", libbind_version());
        return STATUS_OK;
    }
    struct suggestion nearest = {.word = word};
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (is(word, commands[i].name))
            return run_subcommand(commands[i].subcommand, argc, argv);
        suggestion_consider(&nearest, commands[i].name);
    }
    if (nearest.name)
        return report(STATUS_INVALID, "unknown command '%s'; did you mean %s?", word, nearest.name);
    return report(STATUS_INVALID, "unknown command '%s'; 'bind-policy --help' lists them", word);
}

static void *allocate_json(size_t size)
{
    return need(malloc(size));
}

int main(int argc, char **argv)
{
    json_set_alloc_funcs(allocate_json, free);
    if (argc < 2) {
        print_help(stderr);
        return STATUS_INVALID;
    }
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        return report(STATUS_UNMET, "cannot write the output: %s", strerror(errno));
    return status;
}
