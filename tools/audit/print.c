#include "print.h"

#include "allocate.h"
#include "arguments.h"
#include "table.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NODES_NAMED = 8,
    KIBIBYTES_IN_MEBIBYTE = 1024,
};

static const char red[] = "\033[1;31m";
static const char green[] = "\033[32m";

static void print_coloured(const char *colour, const char *text)
{
    const char *refused = getenv("NO_COLOR");
    if (isatty(STDOUT_FILENO) && !(refused && *refused))
        printf("%s%s\033[0m", colour, text);
    else
        fputs(text, stdout);
}

/* Returns "0:12 1:340". The caller frees it. */
static char *memory_text(const json_t *task)
{
    char *text;
    size_t length;
    FILE *stream = need(open_memstream(&text, &length));
    const char *node;
    json_t *size;
    json_object_foreach (json_object_get(task, "memory_kib"), node, size)
        fprintf(stream, "%s%ld:%lld", ftell(stream) ? " " : "", strtol(node, NULL, 10),
                (json_integer_value(size) + KIBIBYTES_IN_MEBIBYTE - 1) / KIBIBYTES_IN_MEBIBYTE);
    fclose(stream);
    return need(text);
}

static void add_task_rows(struct table *table, const json_t *task)
{
    char *cells[] = {
        escaped_at(task, "program"),
        escaped_at(task, "cpus"),
        escaped_at(task, "ran_on"),
        memory_text(task),
        join_texts(json_object_get(task, "gpus"), SIZE_MAX),
        join_texts(json_object_get(task, "nics"), SIZE_MAX),
    };
    table_add(table, "%lld\t%lld\t%s\t%lld of %lld\t%s\t%s\t%s\t%s\t%s", number_at(task, "task"),
              number_at(task, "pid"), cells[0], number_at(task, "busy"), number_at(task, "threads"),
              cells[1], cells[2], cells[3], cells[4], cells[5]);
    for (size_t i = 0; i < COUNT(cells); i++)
        free(cells[i]);

    size_t index;
    const json_t *thread;
    json_array_foreach (json_object_get(task, "each_thread"), index, thread) {
        char *cpus = escaped_at(thread, "cpus");
        table_add(table, "\t%lld\t  thread\t%s %lld%%\t%s\t%lld", number_at(thread, "id"),
                  json_is_true(json_object_get(thread, "busy")) ? "busy" : "idle",
                  number_at(thread, "percent"), cpus, number_at(thread, "ran_on"));
        free(cpus);
    }
}

static void print_step_name(const json_t *node, const json_t *step)
{
    char *nodes = join_texts(json_object_get(node, "nodes"), NODES_NAMED);
    printf("%s", nodes);
    free(nodes);
    print_text_at(", step ", step, "step", "");
}

static void print_tasks(const json_t *node, const json_t *step)
{
    const json_t *tasks = json_object_get(step, "tasks");
    print_step_name(node, step);
    printf(": %zu task%s", json_array_size(tasks), plural(json_array_size(tasks)));
    print_text_at(" on CPUs ", step, "cpus", "");
    puts(json_array_size(json_object_get(node, "nodes")) > 1 ? " of each; the first node is shown"
                                                             : "");

    struct table table = {0};
    table_add(&table, "TASK\tPID\tPROGRAM\tBUSY\tCPUS\tRAN ON\tNODE:MIB\tGPUS\tADAPTERS");
    for (size_t i = 0; i < json_array_size(tasks); i++)
        add_task_rows(&table, json_array_get(tasks, i));
    table_print(&table, "");
    putchar('\n');
}

static void print_finding(const json_t *node, const json_t *step, const json_t *finding)
{
    char *name = escaped_at(finding, "name");
    print_coloured(red, name);
    fputs(": ", stdout);
    print_step_name(node, step);
    print_text_at(strpbrk(text_at(finding, "tasks"), ",-") ? ", tasks " : ", task ", finding,
                  "tasks", "\n");
    print_text_at("  ", finding, "detail", "\n");
    print_text_at("  cure: the policy ", finding, "policy", "");
    char *variables = join_texts(json_object_get(finding, "unset"), SIZE_MAX);
    if (*variables)
        printf(", without setting %s yourself", variables);
    print_text_at("; ", finding, "advice", "");
    putchar('\n');
    free(variables);
    free(name);
}

size_t count_findings(const json_t *node)
{
    size_t count = 0;
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(node, "steps"), index, step)
        count += json_array_size(json_object_get(step, "findings"));
    return count;
}

/* Returns the values at `keys` of each item of an array. */
static json_t *pick(const json_t *array, const char *const *keys, size_t count)
{
    json_t *values = json_array();
    for (size_t item = 0; item < json_array_size(array); item++)
        for (size_t i = 0; i < count; i++)
            json_array_append(values, json_object_get(json_array_get(array, item), keys[i]));
    return values;
}

/* Leaves out what differs between nodes bound alike: ranks, PIDs, sizes and helper threads. */
static json_t *likeness_of(const json_t *node)
{
    static const char *const task_keys[] = {"program", "busy", "cpus", "gpus", "nics"};
    static const char *const finding_keys[] = {"name", "policy"};
    json_t *likeness = json_array();
    size_t index;
    const json_t *step;
    json_array_foreach (json_object_get(node, "steps"), index, step)
        json_array_append_new(
            likeness,
            json_pack("[ssoo]", text_at(step, "step"), text_at(step, "cpus"),
                      pick(json_object_get(step, "tasks"), task_keys, COUNT(task_keys)),
                      pick(json_object_get(step, "findings"), finding_keys, COUNT(finding_keys))));
    return likeness;
}

static void print_findings(const json_t *node, const json_t *step)
{
    const json_t *findings = json_object_get(step, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_finding(node, step, json_array_get(findings, i));
    if (strcmp(text_at(step, "policy"), text_at(json_array_get(findings, 0), "policy")) != 0)
        print_text_at("for all of this step's findings: the policy ", step, "policy", "\n");
}

/* Returns how many steps there are. */
static size_t for_each_step(json_t *folded, void (*print)(const json_t *node, const json_t *step))
{
    size_t count = 0;
    const char *likeness;
    const json_t *node;
    json_object_foreach (folded, likeness, node) {
        const json_t *steps = json_object_get(node, "steps");
        for (size_t i = 0; i < json_array_size(steps); i++, count++)
            print(node, json_array_get(steps, i));
    }
    return count;
}

void print_nodes(const json_t *nodes)
{
    json_t *folded = json_object();
    size_t findings = 0;
    size_t index;
    json_t *node;
    json_array_foreach (nodes, index, node) {
        fold_node(folded, likeness_of(node), node, text_at(node, "node"));
        findings += count_findings(node);
    }
    size_t steps = for_each_step(folded, print_tasks);
    for_each_step(folded, print_findings);
    if (findings)
        puts("\nGive a policy to srun --bind-policy= or to bind-policy exec, in place of any "
             "binding of\nyour own: --cpu-bind, --mem-bind, taskset or numactl.");
    else if (steps)
        print_coloured(green, "no findings\n");
    else
        puts("no tasks are running");
    json_decref(folded);
}
