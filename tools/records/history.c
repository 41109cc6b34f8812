#include "history.h"

#include "allocate.h"
#include "findings.h"
#include "steps.h"
#include "table.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>

enum {
    NODES_NAMED = 8,
};

enum column {
    BEFORE,
    AFTER,
    WOULD,
    COLUMNS,
};

/* Walks a list of masks. An item is one task's "LIST", or several tasks' [COUNT, "LIST"]. */
struct walk {
    const json_t *masks;
    size_t index;
    json_int_t used; /* tasks of that item that are behind us */
};

void history_take(void *context, json_t *record)
{
    struct history *history = context;
    if (!job_id_covers(&history->id, (uint32_t)number_at(record, "job"),
                       (uint32_t)number_at(record, "step")))
        return;
    json_t *likeness = json_copy(record);
    json_object_del(likeness, "node");
    json_object_del(likeness, "time");
    fold_node(history->folded, likeness, record, text_at(record, "node"));
}

/* Returns the next task's mask, and in `tasks` how many in a row have it; NULL past the end. */
static const char *walk_peek(const struct walk *walk, json_int_t *tasks)
{
    const json_t *item = json_array_get(walk->masks, walk->index);
    *tasks = json_is_array(item) ? json_integer_value(json_array_get(item, 0)) - walk->used : 1;
    if (*tasks < 1 || *tasks > UINT32_MAX)
        return NULL;
    return json_string_value(json_is_array(item) ? json_array_get(item, 1) : item);
}

/* Returns how many tasks from here on have the same masks, and moves past them. */
static json_int_t walk_on(struct walk walks[COLUMNS], const char *masks[COLUMNS])
{
    json_int_t tasks[COLUMNS];
    json_int_t fewest = 0;
    for (enum column column = 0; column < COLUMNS; column++) {
        masks[column] = walk_peek(&walks[column], &tasks[column]);
        if (!masks[column] && json_array_size(walks[column].masks))
            return 0;
        if (masks[column] && (!fewest || tasks[column] < fewest))
            fewest = tasks[column];
    }
    for (enum column column = 0; column < COLUMNS; column++) {
        bool ends = tasks[column] == fewest;
        walks[column].index += ends;
        walks[column].used = ends ? 0 : walks[column].used + fewest;
    }
    return fewest;
}

static void add_masks_row(struct table *table, json_int_t first, json_int_t count,
                          const char *masks[COLUMNS])
{
    char *cells[COLUMNS];
    for (enum column column = 0; column < COLUMNS; column++)
        cells[column] = escape(masks[column] ? masks[column] : "", "");
    char *tasks =
        count > 1 ? format_text("%lld-%lld", first, first + count - 1) : format_text("%lld", first);
    table_add(table, "%s\t%s\t%s\t%s", tasks, cells[BEFORE], cells[AFTER], cells[WOULD]);
    free(tasks);
    for (enum column column = 0; column < COLUMNS; column++)
        free(cells[column]);
}

/* Under log-only, "would" is what the step's own policy would give, unless that is `safe`. */
static bool predicts_auto(const json_t *record)
{
    return !json_is_false(json_object_get(record, "applied")) ||
           strncmp(text_at(record, "policy"), "safe", strlen("safe")) == 0;
}

static void print_masks(const json_t *record)
{
    struct walk walks[COLUMNS] = {
        [BEFORE] = {.masks = json_object_get(record, "before")},
        [AFTER] = {.masks = json_object_get(record, "after")},
        [WOULD] = {.masks = json_object_get(json_object_get(record, "would"), "after")},
    };
    struct table table = {0};
    const char *masks[COLUMNS];
    json_int_t task = 0;
    for (json_int_t count; (count = walk_on(walks, masks)) > 0; task += count) {
        if (task == 0)
            table_add(&table, "TASKS\tSLURM GAVE\tIT GOT\t%s WOULD GIVE",
                      predicts_auto(record) ? "AUTO" : "THE POLICY");
        add_masks_row(&table, task, count, masks);
    }
    table_print(&table, "  ");
    if (task > 0 && task < number_at(record, "tasks"))
        printf("  the record leaves out the masks from task %lld on\n", task);
}

static void print_findings(const char *lead, unsigned set)
{
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if (set >> finding & 1)
            printf("  %s%s: %s\n", lead, finding_name(finding), finding_meaning(finding));
}

static void print_heading(const json_t *record)
{
    char *name = step_name((uint32_t)number_at(record, "job"), (uint32_t)number_at(record, "step"));
    const json_t *nodes = json_object_get(record, "nodes");
    char *node_names = join_texts(nodes, NODES_NAMED);
    json_int_t tasks = number_at(record, "tasks");

    printf("\nstep %s", name);
    print_text_at(": ", record, "program", "");
    print_text_at(", run by ", record, "user", "");
    print_text_at(" in partition ", record, "partition", "");
    print_text_at(" at ", record, "time", "");
    printf("\n  %lld task%s on %s%s", tasks, plural((size_t)tasks),
           json_array_size(nodes) > 1 ? "each of " : "", node_names);
    print_text_at(", policy ", record, "policy", "");
    puts(json_is_false(json_object_get(record, "applied")) ? ", only logged" : "");
    free(node_names);
    free(name);
}

static void print_record(const json_t *record)
{
    const json_t *would = json_object_get(record, "would");
    print_heading(record);
    print_masks(record);
    print_text_at("  refused: ", record, "refused", "\n");
    print_text_at("  the policy could not be met: ", record, "unmet", "\n");
    if (number_at(record, "threads"))
        printf("  it got OMP_NUM_THREADS=%lld\n", number_at(record, "threads"));
    print_findings("", findings_of(record));
    if (!json_is_object(would))
        return;
    const char *policy = predicts_auto(record) ? "auto" : "the policy";
    if (number_at(would, "threads"))
        printf("  %s would set OMP_NUM_THREADS=%lld\n", policy, number_at(would, "threads"));
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if ((findings_of(record) & ~findings_of(would)) >> finding & 1)
            printf("  %s would cure %s\n", policy, finding_name(finding));
    char *lead = format_text("%s would bring ", policy);
    print_findings(lead, findings_of(would) & ~findings_of(record));
    free(lead);
}

/* The subtraction puts the named steps, with which a job starts, before step 0. */
static int by_step(const void *a, const void *b)
{
    const json_t *left = *(json_t *const *)a;
    const json_t *right = *(json_t *const *)b;
    uint32_t first = (uint32_t)number_at(left, "step") - STEP_INTERACTIVE;
    uint32_t second = (uint32_t)number_at(right, "step") - STEP_INTERACTIVE;
    if (first != second)
        return first < second ? -1 : 1;
    return strverscmp(json_string_value(json_array_get(json_object_get(left, "nodes"), 0)),
                      json_string_value(json_array_get(json_object_get(right, "nodes"), 0)));
}

void history_print(const struct history *history, bool json)
{
    json_t **records = allocate(json_object_size(history->folded), sizeof(json_t *));
    size_t count = 0;
    const char *likeness;
    json_t *record;
    json_object_foreach (history->folded, likeness, record)
        records[count++] = record;
    qsort(records, count, sizeof(json_t *), by_step);

    if (json)
        printf(",\n \"job\": %u,\n \"steps\": [", history->id.job);
    for (size_t i = 0; i < count; i++) {
        if (json)
            print_value(i ? ",\n  " : "\n  ", json_incref(records[i]));
        else
            print_record(records[i]);
    }
    if (json)
        puts("]}");
    free(records);
}
