/* LIBBIND_SET records what a launch set, so that an inner launch can tell it from the user's. It
 * holds NAME=HASH items separated by commas, with '!' after one that is never undone. The hash
 * shows whether the user has changed the value since. LIBBIND_WAS_NAME holds a replaced value. */
#include "base/error.h"
#include "base/strings.h"
#include "plan/plan.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define RECORD "LIBBIND_SET"
#define WAS "LIBBIND_WAS_"

enum {
    LONGEST_RECORD = 4096 /* twice what all the variables that we can set would take */
};

enum recording {
    UNRECORDED,
    UNDOABLE,
    LASTING,
};

struct change {
    char *entry; /* NAME=VALUE, or NAME for a removal */
    enum recording recording;
};

struct variables {
    const struct libbind_step *step;
    struct change *changes;
    size_t count;
    bool failed;
};

/* A name that is part of a longer string. */
struct name {
    const char *start;
    int length;
};

/* The name that opens an entry of the environment or an item of the record. */
static struct name name_of(const char *entry)
{
    return (struct name){entry, (int)strcspn(entry, "=")};
}

static bool is_named(const char *entry, struct name name)
{
    return strncmp(entry, name.start, (size_t)name.length) == 0 &&
           (entry[name.length] == '=' || !entry[name.length]);
}

static const char *value_of(const char *entry)
{
    const char *equals = strchr(entry, '=');

    return equals ? equals + 1 : NULL;
}

static const char *look_up(const struct libbind_step *step, const char *prefix, struct name name)
{
    size_t skip = strlen(prefix);

    for (char **entry = step->environment; entry && *entry; entry++) {
        if (strncmp(*entry, prefix, skip) == 0 && is_named(*entry + skip, name))
            return value_of(*entry);
    }
    return NULL;
}

const char *step_variable(const struct libbind_step *step, const char *name)
{
    return look_up(step, "", name_of(name));
}

/* FNV-1a. */
static uint32_t hash(const char *value)
{
    uint32_t sum = 2166136261U;

    for (; *value; value++)
        sum = (sum ^ (unsigned char)*value) * 16777619U;
    return sum;
}

/* A longer record is not ours, and each of its items would cost a search of the environment. */
static const char *first_item(const struct libbind_step *step)
{
    const char *record = step_variable(step, RECORD);

    return record && strnlen(record, LONGEST_RECORD + 1) <= LONGEST_RECORD ? record : NULL;
}

static const char *next_item(const char *item)
{
    const char *comma = strchr(item, ',');

    return comma ? comma + 1 : NULL;
}

/* How an item of the record marks its variable; UNRECORDED once the value is another. */
static enum recording recording_of(const struct libbind_step *step, const char *item)
{
    struct name name = {item, (int)strcspn(item, "=,")};
    const char *value = name.length && item[name.length] == '=' ? look_up(step, "", name) : NULL;
    char *end;

    if (!value || strtoul(item + name.length + 1, &end, 16) != hash(value))
        return UNRECORDED;
    return *end == '!' ? LASTING : UNDOABLE;
}

bool variable_is_ours(const struct libbind_step *step, const char *name)
{
    for (const char *item = first_item(step); item; item = next_item(item)) {
        if (is_named(item, name_of(name)))
            return recording_of(step, item) != UNRECORDED;
    }
    return false;
}

const char *user_variable(const struct libbind_step *step, const char *name)
{
    return look_up(step, variable_is_ours(step, name) ? WAS : "", name_of(name));
}

static struct change *find_change(const struct variables *variables, struct name name)
{
    for (size_t i = 0; i < variables->count; i++) {
        if (is_named(variables->changes[i].entry, name))
            return &variables->changes[i];
    }
    return NULL;
}

/* Returns the change to a name, emptied, or a new one. */
static struct change *change_for(struct variables *variables, struct name name)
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

static void put(struct variables *variables, const char *prefix, struct name name,
                const char *value, enum recording recording)
{
    struct text text = {0};

    text_add(&text, "%s%.*s%s%s", prefix, name.length, name.start, value ? "=" : "",
             value ? value : "");

    char *entry = text_finish(&text, NULL);
    struct change *change = entry ? change_for(variables, name_of(entry)) : NULL;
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
    struct text value = {0};

    text_vadd(&value, format, arguments);
    variables->failed |= value.failed;
    put(variables, "", name_of(name), text_string(&value), UNDOABLE);
    put(variables, WAS, name_of(name), user_variable(variables->step, name), UNRECORDED);
    text_clear(&value);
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

void variables_impose(struct variables *variables, const char *name, const char *value)
{
    put(variables, "", name_of(name), value, LASTING);
}

void variables_fail(struct variables *variables)
{
    variables->failed = true;
}

/* Undoes what an outer launch set and this one has not, and writes the new record. */
static void settle_record(struct variables *variables)
{
    const struct libbind_step *step = variables->step;
    struct text record = {0};

    for (const char *item = first_item(step); item; item = next_item(item)) {
        enum recording recording = recording_of(step, item);
        struct name name = name_of(item);

        if (recording == UNRECORDED || find_change(variables, name))
            continue;
        if (recording == LASTING) {
            text_add_item(&record, "%.*s", (int)strcspn(item, ","), item);
            continue;
        }
        put(variables, "", name, look_up(step, WAS, name), UNRECORDED);
        put(variables, WAS, name, NULL, UNRECORDED);
    }
    for (size_t i = 0; i < variables->count; i++) {
        const struct change *change = &variables->changes[i];

        if (change->recording != UNRECORDED)
            text_add_item(&record, "%.*s=%x%s", name_of(change->entry).length, change->entry,
                          hash(value_of(change->entry)), change->recording == LASTING ? "!" : "");
    }
    variables->failed |= record.failed;
    put(variables, "", name_of(RECORD), record.length ? text_string(&record) : NULL, UNRECORDED);
    text_clear(&record);
}

/* Packs the changes alone or, if `whole`, the environment with the changes made. */
static char **pack(const struct variables *variables, bool whole, struct libbind_error **error)
{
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
        if (!find_change(variables, name_of(environment[i])))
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

static char **collect(const struct libbind_plan *plan, unsigned task, bool whole,
                      struct libbind_error **error)
{
    struct variables variables = {.step = plan->step};

    if (plan_check_task(plan, task, error) < 0)
        return NULL;
    if (plan->policy.layout != LAYOUT_OFF) {
        openmp_variables(plan, task, &variables);
        gpu_variables(plan, task, &variables);
        adapter_variables(plan, task, &variables);
        fabric_variables(plan, task, &variables);
    }
    settle_record(&variables);

    char **packed = pack(&variables, whole, error);
    for (size_t i = 0; i < variables.count; i++)
        free(variables.changes[i].entry);
    free(variables.changes);
    return packed;
}

char **libbind_plan_variables(const struct libbind_plan *plan, unsigned task,
                              struct libbind_error **error)
{
    return collect(plan, task, false, error);
}

char **libbind_plan_environment(const struct libbind_plan *plan, unsigned task,
                                struct libbind_error **error)
{
    return collect(plan, task, true, error);
}
