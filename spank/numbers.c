#include "numbers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool read_number(const char **text, unsigned most, unsigned *number)
{
    char *end;

    if (**text < '0' || **text > '9')
        return false;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *number = (unsigned)value;
    return value <= most;
}

static bool skip(const char **text, const char *expected)
{
    bool found = strncmp(*text, expected, strlen(expected)) == 0;

    *text += found ? strlen(expected) : 0;
    return found;
}

bool parse_count(const char *text, unsigned *count)
{
    return text && read_number(&text, INT_MAX, count) && !*text;
}

bool parse_list(const char *text, unsigned limit, struct set *numbers)
{
    return text && set_parse(numbers, text, limit, "a list", NULL) == 0 &&
           set_next(numbers, 0) != NONE;
}

struct fullest fullest_node(const char *tasks_per_node)
{
    const char *list = tasks_per_node ? tasks_per_node : "";
    struct fullest fullest = {0};
    unsigned node = 0;

    do {
        unsigned tasks;
        unsigned nodes = 1;
        if (!read_number(&list, INT_MAX, &tasks) ||
            (skip(&list, "(x") &&
             !(read_number(&list, INT_MAX - least_of(node, INT_MAX), &nodes) && skip(&list, ")"))))
            return (struct fullest){0};
        if (tasks > fullest.tasks)
            fullest = (struct fullest){node, tasks};
        node += nodes;
    } while (skip(&list, ","));
    return *list ? (struct fullest){0} : fullest;
}
