/* A node's audit as JSON. The tables are printed from this, so that it is all that other nodes
 * send. */
#include "audit.h"

#include "allocate.h"
#include "state.h"
#include "values.h"

#include <stdlib.h>

static json_t *describe_threads(const struct task *task)
{
    json_t *threads = json_array();
    for (size_t member = 0; member < task->member_count; member++) {
        const struct process *process = task->members[member];
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct thread *thread = &process->threads[i];
            if (thread->cpus)
                json_array_append_new(
                    threads, json_pack("{si sb si so si}", "id", thread->id, "busy", thread->busy,
                                       "percent", thread->percent, "cpus", list_value(thread->cpus),
                                       "ran_on", thread->last_cpu));
        }
    }
    return threads;
}

static json_t *describe_memory(const struct machine *machine, const struct task *task)
{
    json_t *memory = json_object();
    for (unsigned i = 0; i < machine->memory_count; i++) {
        if (task->kibibytes[i] == 0)
            continue;
        char *node = format_text(
            "%u", hwloc_get_obj_by_type(machine->topology, HWLOC_OBJ_NUMANODE, i)->os_index);
        json_object_set_new(memory, node, json_integer((json_int_t)task->kibibytes[i]));
        free(node);
    }
    return memory;
}

static json_t *describe_devices(const struct audit *audit, const struct task *task,
                                enum device_kind kind)
{
    json_t *names = json_array();
    for (size_t i = 0; i < task->device_count; i++)
        if (audit->devices[task->devices[i]].kind == kind)
            json_array_append_new(names, text_value(audit->devices[task->devices[i]].name));
    return names;
}

static json_t *describe_task(const struct audit *audit, const struct task *task, bool threads)
{
    /* clang-format off */
    return json_pack("{si si so si si so so so so so so*}",
                     "task", task_number(task),
                     "pid", task->main->pid,
                     "program", text_value(task->main->name),
                     "threads", task->threads,
                     "busy", task->busy,
                     "cpus", list_value(task->cpus),
                     "ran_on", list_value(task->ran_on),
                     "memory_kib", describe_memory(audit->machine, task),
                     "gpus", describe_devices(audit, task, DEVICE_GPU),
                     "nics", describe_devices(audit, task, DEVICE_ADAPTER),
                     "each_thread", threads ? describe_threads(task) : NULL);
    /* clang-format on */
}

static json_t *describe_finding(struct audit *audit, const struct step *step, enum finding finding)
{
    hwloc_bitmap_t tasks = new_set();
    for (size_t i = 0; i < step->task_count; i++)
        if (step->tasks[i]->findings >> finding & 1)
            hwloc_bitmap_set(tasks, task_number(step->tasks[i]));
    json_t *description =
        json_pack("{ss so so}", "name", finding_name(finding), "tasks", list_value(tasks), "detail",
                  text_value(step->details[finding]));
    add_cure(audit, step, finding, description);
    hwloc_bitmap_free(tasks);
    return description;
}

/* Returns the policies of all the findings as one, or NULL if there are none. */
static json_t *join_policies(const json_t *findings)
{
    json_t *policies = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *policy = json_object_get(json_array_get(findings, i), "policy");
        /* The findings about CPUs follow each other, and have one cure. */
        if (!json_equal(policy, json_array_get(policies, json_array_size(policies) - 1)))
            json_array_append(policies, policy);
    }
    char *text = join_texts(policies, SIZE_MAX);
    json_t *joined = *text ? json_string(text) : NULL;
    free(text);
    json_decref(policies);
    return joined;
}

static json_t *describe_step(struct audit *audit, const struct step *step, bool threads)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < step->task_count; i++)
        json_array_append_new(tasks, describe_task(audit, step->tasks[i], threads));
    json_t *findings = json_array();
    for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
        if (step->details[finding])
            json_array_append_new(findings, describe_finding(audit, step, finding));
    return json_pack("{so so so so so so*}", "step", text_value(step->name), "job",
                     text_value(step->job), "cpus", list_value(step->cpus), "tasks", tasks,
                     "findings", findings, "policy", join_policies(findings));
}

json_t *describe_node(struct audit *audit, bool threads)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < audit->step_count; i++)
        json_array_append_new(steps, describe_step(audit, audit->steps[i], threads));
    char *name = node_name();
    json_t *node = json_pack("{so so}", "node", text_value(name), "steps", steps);
    free(name);
    return node;
}
