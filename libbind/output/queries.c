/* Answers questions about a finished plan. */
#include "base/error.h"
#include "output/output.h"
#include "runtimes/runtimes.h"

#include <string.h>

int plan_check_task(const struct libbind_plan *plan, unsigned task, struct libbind_error **error)
{
    if (!plan)
        return fail(error, LIBBIND_ERROR_INVALID, "a plan is needed, and NULL was given");
    if (task < plan->placement.task_count)
        return 0;
    return fail(error, LIBBIND_ERROR_INVALID, "there is no task %u: the plan has tasks 0 to %u",
                task, plan->placement.task_count - 1);
}

unsigned libbind_plan_tasks(const struct libbind_plan *plan)
{
    return plan ? plan->placement.task_count : 0;
}

unsigned libbind_plan_threads(const struct libbind_plan *plan, unsigned task)
{
    return task < libbind_plan_tasks(plan) ? plan->placement.tasks[task].threads : 0;
}

void plan_task_set(const struct libbind_plan *plan, unsigned task, enum libbind_task_field field,
                   struct set *set)
{
    struct span cpus = plan->placement.tasks[task].cpus;

    if (field == LIBBIND_TASK_CPUS)
        placement_cpu_set(&plan->placement, cpus, set);
    else
        memory_nodes(plan->memory, cpus, NULL, set);
}

static void add_gpus(struct text *text, const struct libbind_plan *plan, struct span gpus)
{
    for (unsigned i = gpus.first; i < span_end(gpus); i++) {
        const struct gpu *gpu = &plan->node->gpus[plan->placement.gpus[i]];

        text_add_item(text, "%s", gpu->slot.address);
        if (gpu->partition != NONE)
            text_add(text, "/%u", gpu->partition);
    }
}

char *libbind_plan_task(const struct libbind_plan *plan, unsigned task,
                        enum libbind_task_field field, struct libbind_error **error)
{
    struct text text = {0};
    struct set set = {0};

    if (plan_check_task(plan, task, error) < 0)
        return NULL;

    const struct task *planned = &plan->placement.tasks[task];
    switch (field) {
    case LIBBIND_TASK_CPUS:
    case LIBBIND_TASK_MEMORY_NODES:
        plan_task_set(plan, task, field, &set);
        text_add_set(&text, &set);
        break;
    case LIBBIND_TASK_MEMORY_POLICY:
        text_add(&text, "%s", policy_value_name(WORD_MEM, memory_policy(plan->memory)));
        break;
    case LIBBIND_TASK_GPUS:
        add_gpus(&text, plan, planned->gpus);
        break;
    case LIBBIND_TASK_ADAPTERS:
        for (unsigned i = plan->adapters.of_task[task].first;
             i < span_end(plan->adapters.of_task[task]); i++)
            text_add_item(&text, "%s", plan->node->adapters[plan->adapters.list[i]].name);
        break;
    default:
        fail(error, LIBBIND_ERROR_INVALID, "a task has no field %d", (int)field);
        return NULL;
    }
    return text_finish(&text, error);
}

const char *libbind_plan_note(const struct libbind_plan *plan, unsigned index,
                              enum libbind_note *kind)
{
    if (!plan || index >= plan->notes.count)
        return NULL;
    if (kind)
        *kind = plan->notes.list[index].kind;
    return plan->notes.list[index].text;
}

const char *libbind_plan_note_id(const struct libbind_plan *plan, unsigned index,
                                 enum libbind_scope *scope)
{
    if (!plan || index >= plan->notes.count)
        return NULL;
    if (scope)
        *scope = plan->notes.list[index].scope;
    return plan->notes.list[index].id;
}

int libbind_plan_mask(const struct libbind_plan *plan, unsigned task, enum libbind_task_field field,
                      void *mask, size_t size, struct libbind_error **error)
{
    struct set set = {0};

    if (plan_check_task(plan, task, error) < 0)
        return -1;
    if (!mask)
        return fail_null(error, __func__, "a mask");
    if (field != LIBBIND_TASK_CPUS && field != LIBBIND_TASK_MEMORY_NODES)
        return fail(error, LIBBIND_ERROR_INVALID, "field %d of a task is not a mask", (int)field);
    plan_task_set(plan, task, field, &set);
    if (size < sizeof set && set_next(&set, 8 * (unsigned)size) != NONE)
        return fail(error, LIBBIND_ERROR_INVALID, "task %u's mask does not fit in %zu bytes", task,
                    size);
    memset(mask, 0, size);
    memcpy(mask, &set, size < sizeof set ? size : sizeof set);
    return 0;
}

static char **collect(const struct libbind_plan *plan, unsigned task, bool whole,
                      struct libbind_error **error)
{
    if (plan_check_task(plan, task, error) < 0)
        return NULL;

    struct variables from_files = {.step = plan->step};
    char **variables = runtimes_variables(plan, task, whole, &from_files, error);
    variables_clear(&from_files);
    return variables;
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
