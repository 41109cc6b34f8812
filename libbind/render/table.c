/* The plan as text for people: a row for each run of like tasks, then the reasons. */
#include "base/error.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

enum column {
    TASKS,
    CPUS,
    EACH,
    THREADS,
    MEMORY,
    GPUS,
    ADAPTERS,
    COLUMNS,
};

enum {
    FEW_TASKS = 16, /* up to here, tasks with masks of their own have rows of their own */
    WIDEST = 40,    /* a longer cell pushes its row out instead of widening every row */
};

static const char *const headings[COLUMNS] = {"TASKS",  "CPUS", "EACH", "THREADS",
                                              "MEMORY", "GPUS", "NICS"};

struct row {
    struct text cells[COLUMNS];
};

static bool same_items(const unsigned *items, struct span a, struct span b)
{
    return a.count == b.count &&
           (a.first == b.first || !a.count ||
            !memcmp(items + a.first, items + b.first, a.count * sizeof *items));
}

/* Counts the tasks from `first` on that have its mask, devices and thread count. */
static unsigned count_sharers(const struct libbind_plan *plan, unsigned first)
{
    const struct task *a = &plan->tasks[first];
    const struct task *b = a + 1;

    while (b < plan->tasks + plan->task_count && same_items(plan->cpus, a->cpus, b->cpus) &&
           same_items(plan->gpus, a->gpus, b->gpus) &&
           same_items(plan->adapters, a->adapters, b->adapters))
        b++;
    return (unsigned)(b - a);
}

/* Whether `b` is `a` again, on the next small mask of the same domain. */
static bool follows(const struct libbind_plan *plan, const struct task *a, const struct task *b)
{
    const struct core *cores = plan->node->cores;

    return a->cores.count == 1 && b->cores.count == 1 && a->cpus.count == b->cpus.count &&
           b->cpus.first >= span_end(a->cpus) && !plan->keeps_cpus &&
           cores[a->cores.first].domain == cores[b->cores.first].domain &&
           same_items(plan->gpus, a->gpus, b->gpus) &&
           same_items(plan->adapters, a->adapters, b->adapters);
}

static void add_field(struct text *cell, const struct libbind_plan *plan, unsigned task,
                      enum libbind_task_field field)
{
    char *value = libbind_plan_task(plan, task, field, NULL);

    cell->failed |= !value;
    if (value && *value) {
        make_printable(value);
        text_add(cell, "%s%s", cell->length ? " " : "", value);
    }
    free(value);
}

static void add_each(struct text *cell, const struct libbind_plan *plan, const struct task *task,
                     unsigned sharers)
{
    if (!task_mask_known(plan, task))
        text_add(cell, "as launched");
    else
        text_add(cell, "%u CPU%s", task->cpus.count, plural(task->cpus.count));
    if (sharers > 1 && !plan->keeps_cpus)
        text_add(cell, " for %u tasks", sharers);
}

/* Fills a row with the run of tasks that opens at `first`, and returns the task after it. */
static unsigned fill_row(struct row *row, const struct libbind_plan *plan, unsigned first)
{
    const struct task *task = &plan->tasks[first];
    unsigned sharers = count_sharers(plan, first);
    unsigned end = first + sharers;
    struct set cpus = {0};

    plan_cpu_set(plan, task->cpus, &cpus);
    while (plan->task_count > FEW_TASKS && end < plan->task_count &&
           follows(plan, &plan->tasks[end - 1], &plan->tasks[end]) &&
           count_sharers(plan, end) == sharers) {
        plan_cpu_set(plan, plan->tasks[end].cpus, &cpus);
        end += sharers;
    }
    text_add(&row->cells[TASKS], "%u", first);
    if (end - first > 1)
        text_add(&row->cells[TASKS], "-%u", end - 1);
    text_add_set(&row->cells[CPUS], &cpus);
    add_each(&row->cells[EACH], plan, task, sharers);
    if (task->threads)
        text_add(&row->cells[THREADS], "%u", task->threads);
    add_field(&row->cells[MEMORY], plan, first, LIBBIND_TASK_MEMORY_POLICY);
    if (memory_policy(plan) != MEM_OFF)
        add_field(&row->cells[MEMORY], plan, first, LIBBIND_TASK_MEMORY_NODES);
    add_field(&row->cells[GPUS], plan, first, LIBBIND_TASK_GPUS);
    add_field(&row->cells[ADAPTERS], plan, first, LIBBIND_TASK_ADAPTERS);
    return end;
}

/* A column of width 0 is empty in every row, and left out. */
static void add_line(struct text *text, const char *const *cells, const size_t *widths)
{
    int padding = 0;

    for (enum column column = 0; column < COLUMNS; column++) {
        const char *cell = *cells[column] ? cells[column] : "-";
        size_t length = strlen(cell);

        if (!widths[column])
            continue;
        text_add(text, "%*s%s", padding, "", cell);
        padding = 2 + (int)(widths[column] > length ? widths[column] - length : 0);
    }
    text_add(text, "\n");
}

/* Adds every row or, without `text`, only measures them. */
static bool visit_rows(const struct libbind_plan *plan, struct text *text, size_t *widths)
{
    bool failed = false;

    for (unsigned first = 0; first < plan->task_count;) {
        struct row row = {0};
        const char *cells[COLUMNS];

        first = fill_row(&row, plan, first);
        for (enum column column = 0; column < COLUMNS; column++) {
            size_t length = row.cells[column].length;

            cells[column] = text_string(&row.cells[column]);
            failed |= row.cells[column].failed;
            if (length && !widths[column])
                widths[column] = strlen(headings[column]);
            if (length > widths[column] && length <= WIDEST)
                widths[column] = length;
        }
        if (text)
            add_line(text, cells, widths);
        for (enum column column = 0; column < COLUMNS; column++)
            text_clear(&row.cells[column]);
    }
    return !failed;
}

static void add_first_variables(struct text *text, const struct libbind_plan *plan)
{
    char **variables = libbind_plan_variables(plan, 0, NULL);
    bool any = false;

    text->failed |= !variables;
    for (char **entry = variables; entry && *entry; entry++) {
        if (strstr(*entry, "LIBBIND_SET") == *entry || strstr(*entry, "LIBBIND_WAS_") == *entry)
            continue;
        make_printable(*entry);
        text_add(text, "%s %s%s", any ? "" : "task 0 gets", strchr(*entry, '=') ? "" : "no ",
                 *entry);
        any = true;
    }
    text_add(text, "%s", any ? "\n" : "");
    free(variables);
}

char *libbind_plan_table(const struct libbind_plan *plan, struct libbind_error **error)
{
    char *policy = libbind_policy_text(&plan->policy, error);
    size_t widths[COLUMNS] = {0};
    struct text text = {0};

    if (!policy)
        return NULL;
    text_add(&text, "%u task%s, policy %s\n", plan->task_count, plural(plan->task_count), policy);
    free(policy);

    bool measured = visit_rows(plan, NULL, widths);
    add_line(&text, headings, widths);
    if (!measured || !visit_rows(plan, &text, widths))
        text.failed = true;
    add_first_variables(&text, plan);
    for (unsigned i = 0; i < plan->note_count; i++)
        text_add(&text, "%s%s\n", plan->notes[i].kind == LIBBIND_NOTE_WARNING ? "warning: " : "- ",
                 plan->notes[i].text);
    return text_finish(&text, error);
}
