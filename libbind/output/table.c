/* The plan as text for people: a row for each run of like tasks, then the reasons. */
#include "base/error.h"
#include "base/strings.h"
#include "output/output.h"
#include "runtimes/runtimes.h"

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

struct range {
    unsigned least;
    unsigned most;
};

static bool same_items(const unsigned *items, struct span a, struct span b)
{
    return a.count == b.count &&
           (a.first == b.first || !a.count ||
            !memcmp(items + a.first, items + b.first, a.count * sizeof *items));
}

static struct span adapters_of(const struct libbind_plan *plan, const struct task *task)
{
    return plan->adapters.of_task[task - plan->placement.tasks];
}

/* Whether two tasks differ in no more than their masks or, among many, which adapters they drew. */
static bool alike(const struct libbind_plan *plan, const struct task *a, const struct task *b)
{
    return a->threads == b->threads && same_items(plan->placement.gpus, a->gpus, b->gpus) &&
           (same_items(plan->adapters.list, adapters_of(plan, a), adapters_of(plan, b)) ||
            (plan->placement.task_count > FEW_TASKS && adapters_of(plan, a).count == 1 &&
             adapters_of(plan, b).count == 1));
}

/* Counts the tasks from `first` on that are alike and have its mask. */
static unsigned count_sharers(const struct libbind_plan *plan, unsigned first)
{
    const struct task *a = &plan->placement.tasks[first];
    const struct task *b = a + 1;

    while (b < plan->placement.tasks + plan->placement.task_count &&
           same_items(plan->placement.cpus, a->cpus, b->cpus) && alike(plan, a, b))
        b++;
    return (unsigned)(b - a);
}

/* Whether `b` is `a` again, on a later mask of the same domain. */
static bool follows(const struct libbind_plan *plan, const struct task *a, const struct task *b)
{
    const struct core *cores = plan->node->cores;
    unsigned domain = cores[a->cores.first].domain;

    return plan->placement.task_count > FEW_TASKS && !plan->placement.keeps_cpus &&
           b->cpus.first >= span_end(a->cpus) && cores[b->cores.first].domain == domain &&
           cores[span_end(b->cores) - 1].domain == domain && alike(plan, a, b);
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

static void take_in(struct range *range, unsigned number)
{
    range->least = !range->least || number < range->least ? number : range->least;
    range->most = most_of(range->most, number);
}

static void add_range(struct text *cell, struct range range)
{
    text_add(cell, "%u", range.least);
    if (range.most > range.least)
        text_add(cell, "-%u", range.most);
}

static void add_each(struct text *cell, const struct libbind_plan *plan, const struct task *task,
                     struct range cpu_counts, struct range sharers)
{
    if (task_mask_known(&plan->placement, task)) {
        add_range(cell, cpu_counts);
        text_add(cell, " CPU%s", plural(cpu_counts.most));
    } else {
        text_add(cell, "as launched");
    }
    if (sharers.most > 1 && !plan->placement.keeps_cpus) {
        text_add(cell, " for ");
        add_range(cell, sharers);
        text_add(cell, " tasks");
    }
}

static void add_adapters(struct text *cell, const struct libbind_plan *plan, unsigned first,
                         unsigned end)
{
    struct set named = {0};

    add_field(cell, plan, first, LIBBIND_TASK_ADAPTERS);
    for (unsigned task = first; task < end && plan->adapters.of_task[task].count == 1; task++) {
        unsigned adapter = plan->adapters.list[plan->adapters.of_task[task].first];

        if (task > first && !set_has(&named, adapter)) {
            text_add(cell, " or");
            add_field(cell, plan, task, LIBBIND_TASK_ADAPTERS);
        }
        set_add(&named, adapter);
    }
}

/* Fills a row with the run of tasks that opens at `first`, and returns the task after it. */
static unsigned fill_row(struct text row[COLUMNS], const struct libbind_plan *plan, unsigned first)
{
    const struct task *task = &plan->placement.tasks[first];
    unsigned end = first;
    struct range cpu_counts = {0};
    struct range sharers = {0};
    struct set cpus = {0};

    do {
        unsigned count = count_sharers(plan, end);

        placement_cpu_set(&plan->placement, plan->placement.tasks[end].cpus, &cpus);
        take_in(&cpu_counts, plan->placement.tasks[end].cpus.count);
        take_in(&sharers, count);
        end += count;
    } while (end < plan->placement.task_count &&
             follows(plan, &plan->placement.tasks[end - 1], &plan->placement.tasks[end]));
    add_range(&row[TASKS], (struct range){first, end - 1});
    text_add_set(&row[CPUS], &cpus);
    add_each(&row[EACH], plan, task, cpu_counts, sharers);
    if (openmp_user_threads(plan->step))
        text_add(&row[THREADS], "%u (yours)", openmp_user_threads(plan->step));
    else if (task->threads)
        text_add(&row[THREADS], "%u", task->threads);
    add_field(&row[MEMORY], plan, first, LIBBIND_TASK_MEMORY_POLICY);
    if (memory_policy(plan->memory) != MEM_OFF)
        add_field(&row[MEMORY], plan, first, LIBBIND_TASK_MEMORY_NODES);
    add_field(&row[GPUS], plan, first, LIBBIND_TASK_GPUS);
    add_adapters(&row[ADAPTERS], plan, first, end);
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

/* Measures every row and, if `adds`, adds it too. */
static void visit_rows(struct text *text, const struct libbind_plan *plan, size_t *widths,
                       bool adds)
{
    for (unsigned first = 0; first < plan->placement.task_count;) {
        struct text row[COLUMNS] = {0};
        const char *cells[COLUMNS];

        first = fill_row(row, plan, first);
        for (enum column column = 0; column < COLUMNS; column++) {
            size_t length = row[column].length;

            cells[column] = text_string(&row[column]);
            if (length && !widths[column])
                widths[column] = strlen(headings[column]);
            if (length > widths[column] && length <= WIDEST)
                widths[column] = length;
        }
        if (adds)
            add_line(text, cells, widths);
        for (enum column column = 0; column < COLUMNS; column++)
            text_drop(&row[column], &text->failed);
    }
}

static void add_first_variables(struct text *text, const struct libbind_plan *plan)
{
    char **variables = libbind_plan_variables(plan, 0, NULL);
    bool any = false;

    text->failed |= !variables;
    for (char **entry = variables; entry && *entry; entry++) {
        if (same_name(*entry, OUR_VARIABLES) || after_start(*entry, FORMER_VALUE))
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
    char *policy =
        plan_check_task(plan, 0, error) < 0 ? NULL : libbind_policy_text(&plan->policy, error);
    size_t widths[COLUMNS] = {0};
    struct text text = {0};

    if (!policy)
        return NULL;
    text_add(&text, "%u task%s, policy %s\n", plan->placement.task_count,
             plural(plan->placement.task_count), policy);
    free(policy);

    visit_rows(&text, plan, widths, false);
    add_line(&text, headings, widths);
    visit_rows(&text, plan, widths, true);
    add_first_variables(&text, plan);
    for (unsigned i = 0; i < plan->notes.count; i++)
        text_add(&text, "%s%s\n",
                 plan->notes.list[i].kind == LIBBIND_NOTE_WARNING ? "warning: " : "- ",
                 plan->notes.list[i].text);
    return text_finish(&text, error);
}
