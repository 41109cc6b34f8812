#include "runtimes/variables.h"

#include "base/error.h"
#include "base/strings.h"

#include <stdlib.h>
#include <string.h>

struct change {
    char *entry; /* NAME=VALUE, or NAME for a removal */
    enum recording recording;
};

static const char *value_of(const char *entry)
{
    const char *equals = strchr(entry, '=');

    return equals ? equals + 1 : NULL;
}

static struct change *find_change(const struct variables *variables, const char *name)
{
    for (size_t i = 0; i < variables->count; i++) {
        if (same_name(variables->changes[i].entry, name))
            return &variables->changes[i];
    }
    return NULL;
}

/* Returns the change to a name, emptied, or a new one. */
static struct change *change_for(struct variables *variables, const char *name)
{
    struct change *change = find_change(variables, name);

    if (change) {
        free(change->entry);
        return change;
    }
    change = reallocarray(variables->changes, variables->count + 1, sizeof *change);
    if (!change)
        return NULL;
    variables->changes = change;
    return &change[variables->count++];
}

static void put(struct variables *variables, const char *prefix, const char *name,
                const char *value, enum recording recording)
{
    size_t length = strcspn(name, "=");
    char *entry = malloc(strlen(prefix) + length + (value ? strlen(value) : 0) + sizeof "=");

    if (entry) {
        char *end = mempcpy(stpcpy(entry, prefix), name, length);
        stpcpy(stpcpy(end, value ? "=" : ""), value ? value : "");
    }

    struct change *change = entry ? change_for(variables, entry) : NULL;
    if (!change) {
        free(entry);
        variables->failed = true;
        return;
    }
    *change = (struct change){entry, value ? recording : UNRECORDED};
}

__attribute__((format(printf, 3, 0))) static void
put_undoable(struct variables *variables, const char *name, const char *format, va_list arguments)
{
    const char *former = user_variable(variables->step, name);
    struct text value = {0};

    text_vadd(&value, format, arguments);
    put(variables, "", name, text_string(&value), UNDOABLE);
    if (former || former_value(variables->step, name))
        put(variables, FORMER_VALUE, name, former, UNRECORDED);
    text_drop(&value, &variables->failed);
}

void variables_offer(struct variables *variables, const char *name, const char *format, ...)
{
    va_list arguments;

    if (user_variable(variables->step, name))
        return;
    va_start(arguments, format);
    put_undoable(variables, name, format, arguments);
    va_end(arguments);
}

void variables_replace(struct variables *variables, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    put_undoable(variables, name, format, arguments);
    va_end(arguments);
}

const char *variables_value(const struct variables *variables, const char *name)
{
    const struct change *change = find_change(variables, name);

    return change ? value_of(change->entry) : user_variable(variables->step, name);
}

void variables_prepend(struct variables *variables, const char *name, const char *item)
{
    const char *list = variables_value(variables, name);

    if (list && strcspn(list, ":") == strlen(item) && after_start(list, item))
        variables_replace(variables, name, "%s", list);
    else if (list && *list) /* an empty item would stand for the current directory */
        variables_replace(variables, name, "%s:%s", item, list);
    else
        variables_replace(variables, name, "%s", item);
}

void variables_impose(struct variables *variables, const char *name, const char *value)
{
    put(variables, "", name, value, LASTING);
}

/* Undoes what an outer launch set and this one has not, and writes the new record. */
static void settle_record(struct variables *variables)
{
    const struct libbind_step *step = variables->step;
    struct text record = {0};

    for (const char *item = NULL; (item = next_item(step, item));) {
        enum recording recording = recording_of(step, item);
        if (recording == UNRECORDED || find_change(variables, item) ||
            !variable_is_ours(step, item))
            continue;
        if (recording == LASTING) {
            text_add_item(&record, "%.*s", (int)strcspn(item, ","), item);
            continue;
        }
        put(variables, "", item, former_value(step, item), UNRECORDED);
        put(variables, FORMER_VALUE, item, NULL, UNRECORDED);
    }
    for (size_t i = 0; i < variables->count; i++) {
        const struct change *change = &variables->changes[i];

        if (change->recording != UNRECORDED)
            text_add_item(&record, "%.*s=%x%s", (int)strcspn(change->entry, "="), change->entry,
                          hash_of_value(value_of(change->entry)),
                          change->recording == LASTING ? "!" : "");
    }
    put(variables, "", OUR_VARIABLES, record.length ? text_string(&record) : NULL, UNRECORDED);
    text_drop(&record, &variables->failed);
}

char **variables_pack(struct variables *variables, bool whole, struct libbind_error **error)
{
    settle_record(variables);

    char **environment = variables->step->environment;
    size_t inherited = whole ? strings_count(environment) : 0;
    char **entries =
        variables->failed ? NULL : calloc(inherited + variables->count, sizeof(char *));
    size_t count = 0;

    if (!entries) {
        fail_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < inherited; i++) {
        if (!find_change(variables, environment[i]))
            entries[count++] = environment[i];
    }
    for (size_t i = 0; i < variables->count; i++) {
        char *entry = variables->changes[i].entry;
        if (value_of(entry) || (!whole && step_variable(variables->step, entry)))
            entries[count++] = entry;
    }

    char **packed = strings_pack(entries, count, error);
    free(entries);
    return packed;
}

void variables_clear(struct variables *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        free(variables->changes[i].entry);
    free(variables->changes);
}
