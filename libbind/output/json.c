/* The plan as JSON, a task to a line. */
#include "base/error.h"
#include "output/output.h"

#include <stdlib.h>
#include <string.h>

enum {
    FORMAT = 1
};

/* Adds and frees a string, which is NULL after a failed allocation. */
static void add_owned(struct text *text, const char *before, char *string)
{
    text_add(text, "%s", before);
    text->failed |= !string;
    if (string)
        text_add_json(text, string, strlen(string));
    free(string);
}

/* Likewise, as an array of the items that commas separate. */
static void add_array(struct text *text, const char *before, char *list)
{
    text_add(text, "%s[", before);
    text->failed |= !list;
    for (const char *item = list; item && *item;) {
        size_t length = strcspn(item, ",");
        text_add(text, "%s", item == list ? "" : ", ");
        text_add_json(text, item, length);
        item += length + (item[length] != '\0');
    }
    text_add(text, "]");
    free(list);
}

static void add_variables(struct text *text, char **changes)
{
    text->failed |= !changes;
    for (char **change = changes; change && *change; change++) {
        size_t length = strcspn(*change, "=");
        const char *value = *change + length;
        text_add(text, "%s", change == changes ? "" : ", ");
        text_add_json(text, *change, length);
        text_add(text, ": %s", *value ? "" : "null");
        if (*value)
            text_add_json(text, value + 1, strlen(value + 1));
    }
    free(changes);
}

static void add_task(struct text *text, const struct libbind_plan *plan, unsigned task)
{
    text_add(text, "%s\n  {\"task\": %u", task ? "," : "", task);
    add_owned(text, ", \"cpus\": ", libbind_plan_task(plan, task, LIBBIND_TASK_CPUS, NULL));
    text_add(text, ", \"threads\": %u", libbind_plan_threads(plan, task));
    add_owned(text, ", \"memory\": {\"policy\": ",
              libbind_plan_task(plan, task, LIBBIND_TASK_MEMORY_POLICY, NULL));
    add_owned(text,
              ", \"nodes\": ", libbind_plan_task(plan, task, LIBBIND_TASK_MEMORY_NODES, NULL));
    add_array(text, "}, \"gpus\": ", libbind_plan_task(plan, task, LIBBIND_TASK_GPUS, NULL));
    add_array(text, ", \"nics\": ", libbind_plan_task(plan, task, LIBBIND_TASK_ADAPTERS, NULL));
    text_add(text, ", \"env\": {");
    add_variables(text, libbind_plan_variables(plan, task, NULL));
    text_add(text, "}}");
}

int libbind_plan_json_pieces(const struct libbind_plan *plan,
                             void (*take)(void *context, const char *piece), void *context,
                             struct libbind_error **error)
{
    struct text text = {0};

    if (plan_check_task(plan, 0, error) < 0)
        return -1;
    if (!take)
        return fail(error, LIBBIND_ERROR_INVALID, "a function is needed, and NULL was given");
    text_add(&text, "{\"format\": %d", FORMAT);
    add_owned(&text, ",\n \"policy\": ", libbind_policy_text(&plan->policy, NULL));
    text_add(&text, ",\n \"tasks\": [");
    for (unsigned task = 0; task < plan->placement.task_count && !text.failed; task++) {
        take(context, text_string(&text));
        text_clear(&text);
        add_task(&text, plan, task);
    }
    text_add(&text, "],\n \"notes\": [");
    for (unsigned i = 0; i < plan->notes.count; i++) {
        text_add(&text, "%s\n  ", i ? "," : "");
        text_add_json(&text, plan->notes.list[i].text, strlen(plan->notes.list[i].text));
    }
    text_add(&text, "]}\n");

    char *last = text_finish(&text, error);
    if (!last)
        return -1;
    take(context, last);
    free(last);
    return 0;
}

static void add_piece(void *text, const char *piece)
{
    text_add(text, "%s", piece);
}

char *libbind_plan_json(const struct libbind_plan *plan, struct libbind_error **error)
{
    struct text text = {0};

    if (libbind_plan_json_pieces(plan, add_piece, &text, error) == 0)
        return text_finish(&text, error);
    text_clear(&text);
    return NULL;
}
