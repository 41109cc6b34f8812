/* Runs the planner's stages, and answers questions about the result. */
#include "plan/plan.h"

#include "base/error.h"
#include "plan/memory.h"

#include <stdlib.h>

const char *libbind_version(void)
{
    return LIBBIND_VERSION;
}

void plan_note(struct libbind_plan *plan, enum libbind_note kind, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vadd(&text, format, arguments);
    va_end(arguments);

    char *line = text_finish(&text, NULL);
    struct note *notes =
        line ? reallocarray(plan->notes, plan->note_count + 1, sizeof *notes) : NULL;
    if (!notes) {
        free(line);
        plan->failed = true;
        return;
    }
    make_printable(line);
    plan->notes = notes;
    plan->notes[plan->note_count++] = (struct note){kind, line};
}

void plan_cpu_set(const struct libbind_plan *plan, struct span cpus, struct set *set)
{
    for (unsigned i = cpus.first; i < span_end(cpus); i++)
        set_add(set, plan->node->cpus[plan->cpus[i]].os);
}

static int run_stages(struct libbind_plan *plan, struct libbind_error **error)
{
    bool on = plan->policy.layout != LAYOUT_OFF;

    plan->tasks = calloc(plan->task_count, sizeof *plan->tasks);
    if (!plan->tasks)
        return fail_memory(error);
    if ((on && gpus_choose(plan, error) < 0) || place_tasks(plan, error) < 0 ||
        memory_choose(plan, error) < 0)
        return -1;
    if (on && (adapters_choose(plan, error) < 0 || fabric_choose(plan, error) < 0))
        return -1;
    if (on && plan->starts_launcher)
        plan_note(plan, LIBBIND_NOTE_REASON,
                  "%s is a launcher, so it gets no thread or rank variables unless the policy asks",
                  plan->step->program);
    return plan->failed ? fail_memory(error) : 0;
}

struct libbind_plan *plan_make(const struct libbind_node *node, const struct libbind_policy *policy,
                               const struct libbind_step *step, const struct libbind_claims *claims,
                               struct libbind_error **error)
{
    struct libbind_plan *plan = malloc(sizeof *plan);

    if (!plan) {
        fail_memory(error);
        return NULL;
    }
    *plan = (struct libbind_plan){
        .node = node,
        .step = step,
        .claims = claims,
        .policy = *policy,
        .task_count = step->tasks,
        .starts_launcher = step_starts_launcher(step),
    };
    if (run_stages(plan, error) < 0) {
        libbind_plan_free(plan);
        return NULL;
    }
    plan->claims = NULL;
    return plan;
}

struct libbind_plan *libbind_plan_new(const struct libbind_node *node,
                                      const struct libbind_policy *policy,
                                      const struct libbind_step *step, struct libbind_error **error)
{
    return plan_make(node, policy, step, step->claims, error);
}

int plan_check_task(const struct libbind_plan *plan, unsigned task, struct libbind_error **error)
{
    if (task < plan->task_count)
        return 0;
    return fail(error, LIBBIND_ERROR_INVALID, "there is no task %u: the plan has tasks 0 to %u",
                task, plan->task_count - 1);
}

unsigned libbind_plan_tasks(const struct libbind_plan *plan)
{
    return plan->task_count;
}

unsigned libbind_plan_threads(const struct libbind_plan *plan, unsigned task)
{
    return task < plan->task_count ? plan->tasks[task].threads : 0;
}

static void add_gpus(struct text *text, const struct libbind_plan *plan, struct span gpus)
{
    for (unsigned i = gpus.first; i < span_end(gpus); i++) {
        const struct gpu *gpu = &plan->node->gpus[plan->gpus[i]];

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

    const struct task *planned = &plan->tasks[task];
    switch (field) {
    case LIBBIND_TASK_CPUS:
        plan_cpu_set(plan, planned->cpus, &set);
        text_add_set(&text, &set);
        break;
    case LIBBIND_TASK_MEMORY_POLICY:
        text_add(&text, "%s", policy_value_name(WORD_MEM, memory_policy(plan)));
        break;
    case LIBBIND_TASK_MEMORY_NODES:
        memory_nodes(plan, planned->cpus, NULL, &set);
        text_add_set(&text, &set);
        break;
    case LIBBIND_TASK_GPUS:
        add_gpus(&text, plan, planned->gpus);
        break;
    case LIBBIND_TASK_ADAPTERS:
        for (unsigned i = planned->adapters.first; i < span_end(planned->adapters); i++)
            text_add_item(&text, "%s", plan->node->adapters[plan->adapters[i]].name);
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
    if (index >= plan->note_count)
        return NULL;
    if (kind)
        *kind = plan->notes[index].kind;
    return plan->notes[index].text;
}

void libbind_plan_free(struct libbind_plan *plan)
{
    if (!plan)
        return;
    for (unsigned i = 0; i < plan->note_count; i++)
        free(plan->notes[i].text);
    free(plan->notes);
    fabric_free(plan->fabric);
    free(plan->adapters);
    free(plan->gpus);
    free(plan->step_gpus);
    memory_free(plan->memory);
    free(plan->cpus);
    free(plan->tasks);
    free(plan);
}
