/* Each function that returns a value returns NULL without memory, which Jansson passes upwards. */
#include "json.h"

#include "report.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FORMAT = 1,
    LONGEST_CHARACTER = 4,
};

static const char replacement_character[] = "\xef\xbf\xbd";

/* Returns the length of the UTF-8 character that starts `text`, or 0 if Jansson sees none. */
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= strnlen(text, LONGEST_CHARACTER); length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

/* JSON is Unicode, while the environment and a topology's names can hold any bytes. */
static json_t *string_of(const char *text)
{
    json_t *string = json_string(text);
    if (string || !text)
        return string;

    char *repaired = calloc(strlen(text) + 1, strlen(replacement_character));
    if (!repaired)
        return NULL;
    for (char *end = repaired; *text;) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement_character);
        text += length ? length : 1;
    }
    string = json_string(repaired);
    free(repaired);
    return string;
}

static json_t *field_of(const struct libbind_plan *plan, unsigned task,
                        enum libbind_task_field field)
{
    char *text = libbind_plan_task(plan, task, field, NULL);
    json_t *string = string_of(text);
    free(text);
    return string;
}

static json_t *array_of(const struct libbind_plan *plan, unsigned task,
                        enum libbind_task_field field)
{
    char *text = libbind_plan_task(plan, task, field, NULL);
    json_t *array = json_array();
    bool failed = !text;
    for (char *rest = text; !failed && rest && *rest;)
        failed = json_array_append_new(array, string_of(strsep(&rest, ","))) != 0;
    free(text);
    if (!failed)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *variables_of(const struct libbind_plan *plan, unsigned task)
{
    char **changes = libbind_plan_variables(plan, task, NULL);
    json_t *object = json_object();
    bool failed = !changes;
    for (char **change = changes; !failed && *change; change++) {
        char *value = *change;
        const char *name = strsep(&value, "=");
        failed = json_object_set_new(object, name, value ? string_of(value) : json_null()) != 0;
    }
    free(changes);
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *task_of(const struct libbind_plan *plan, unsigned task)
{
    /* clang-format off */
    return json_pack("{sI so sI s{so so} so so so}",
                     "task", (json_int_t)task,
                     "cpus", field_of(plan, task, LIBBIND_TASK_CPUS),
                     "threads", (json_int_t)libbind_plan_threads(plan, task),
                     "memory",
                         "policy", field_of(plan, task, LIBBIND_TASK_MEMORY_POLICY),
                         "nodes", field_of(plan, task, LIBBIND_TASK_MEMORY_NODES),
                     "gpus", array_of(plan, task, LIBBIND_TASK_GPUS),
                     "nics", array_of(plan, task, LIBBIND_TASK_ADAPTERS),
                     "env", variables_of(plan, task));
    /* clang-format on */
}

/* Prints and frees `value`. A failed write is left on the stream, for main() to report. */
static bool print_value(const char *before, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY);
    bool printed = text != NULL;
    if (printed)
        printf("%s%s", before, text);
    free(text);
    json_decref(value);
    return printed;
}

int print_json(const struct libbind_plan *plan, const struct libbind_policy *policy)
{
    char *words = libbind_policy_text(policy, NULL);
    bool ok = print_value("{\"format\": ", json_integer(FORMAT)) &&
              print_value(",\n \"policy\": ", string_of(words));
    free(words);

    fputs(",\n \"tasks\": [", stdout);
    for (unsigned task = 0; ok && task < libbind_plan_tasks(plan); task++)
        ok = print_value(task ? ",\n  " : "\n  ", task_of(plan, task));

    fputs("],\n \"notes\": [", stdout);
    for (unsigned note = 0; ok && libbind_plan_note(plan, note, NULL); note++)
        ok = print_value(note ? ",\n  " : "\n  ", string_of(libbind_plan_note(plan, note, NULL)));
    if (!ok)
        return report_no_memory();
    puts("]}");
    return STATUS_OK;
}
