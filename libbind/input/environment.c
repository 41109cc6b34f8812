#include "input/environment.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_RECORD = 4096 /* twice what all the variables that we can set would take */
};

bool same_name(const char *a, const char *b)
{
    while (*a == *b && *a && *a != '=') {
        a++;
        b++;
    }
    return (!*a || *a == '=') && (!*b || *b == '=');
}

static const char *look_up(const struct libbind_step *step, const char *prefix, const char *name)
{
    size_t skip = strlen(prefix);
    char first = *(skip ? prefix : name);

    for (char **entry = step->environment; entry && *entry; entry++) {
        if (**entry != first || strncmp(*entry, prefix, skip) != 0 ||
            !same_name(*entry + skip, name))
            continue;
        const char *equals = strchr(*entry, '=');
        return equals ? equals + 1 : NULL;
    }
    return NULL;
}

const char *step_variable(const struct libbind_step *step, const char *name)
{
    return look_up(step, "", name);
}

const char *former_value(const struct libbind_step *step, const char *name)
{
    return look_up(step, FORMER_VALUE, name);
}

uint32_t hash_of_value(const char *value)
{
    return (uint32_t)hash_string(HASH_32, value).value;
}

const char *next_item(const struct libbind_step *step, const char *item)
{
    if (item) {
        const char *comma = strchr(item, ',');
        return comma ? comma + 1 : NULL;
    }
    /* A longer record is not ours, and each of its items would cost a search of the environment. */
    const char *record = step_variable(step, OUR_VARIABLES);
    return record && strnlen(record, LONGEST_RECORD + 1) <= LONGEST_RECORD ? record : NULL;
}

enum recording recording_of(const struct libbind_step *step, const char *item)
{
    size_t length = strcspn(item, "=,");
    const char *value = length && item[length] == '=' ? step_variable(step, item) : NULL;
    char *end;

    if (!value || strtoul(item + length + 1, &end, 16) != hash_of_value(value))
        return UNRECORDED;
    return *end == '!' ? LASTING : UNDOABLE;
}

bool variable_is_ours(const struct libbind_step *step, const char *name)
{
    /* Hydra has set these anew, perhaps to the very values that an outer launch gave them. */
    if (step->launcher_ranks &&
        (same_name(name, "MPI_LOCALRANKID") || same_name(name, "MPI_LOCALNRANKS")))
        return false;
    for (const char *item = NULL; (item = next_item(step, item));) {
        if (same_name(item, name))
            return recording_of(step, item) != UNRECORDED;
    }
    return false;
}

const char *user_variable(const struct libbind_step *step, const char *name)
{
    const char *value = step_variable(step, name);

    return value && variable_is_ours(step, name) ? former_value(step, name) : value;
}

const char *user_setting(const struct libbind_step *step, const char *name)
{
    const char *value = user_variable(step, name);

    return value && *value ? value : NULL;
}

long user_number(const struct libbind_step *step, const char *name, long fallback)
{
    const char *value = user_setting(step, name);
    char *end;

    if (!value)
        return fallback;
    long number = strtol(value, &end, 0);
    return end == value ? fallback : number;
}
