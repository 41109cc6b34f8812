/* The policy that would cure each finding. */
#include "audit.h"

#include "allocate.h"
#include "arguments.h"
#include "table.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A user's own setting of these outranks any policy. */
static const struct {
    enum finding finding;
    const char *variable;
} overrides[] = {
    {FINDING_THREADS_EXCEED_CPUS, "OMP_PLACES"},
    {FINDING_THREADS_EXCEED_CPUS, "OMP_PROC_BIND"},
    {FINDING_THREADS_EXCEED_CPUS, "GOMP_CPU_AFFINITY"},
    {FINDING_THREADS_EXCEED_CPUS, "KMP_AFFINITY"},
    {FINDING_CPUS_SHARED, "OMP_PLACES"},
    {FINDING_CPUS_SHARED, "GOMP_CPU_AFFINITY"},
    {FINDING_CPUS_SHARED, "KMP_AFFINITY"},
    {FINDING_CORES_IDLE, "OMP_PLACES"},
    {FINDING_CORES_IDLE, "OMP_PROC_BIND"},
    {FINDING_CORES_IDLE, "GOMP_CPU_AFFINITY"},
    {FINDING_CORES_IDLE, "KMP_AFFINITY"},
    {FINDING_GPU_FAR, "CUDA_VISIBLE_DEVICES"},
    {FINDING_GPU_FAR, "ROCR_VISIBLE_DEVICES"},
    {FINDING_GPU_FAR, "HIP_VISIBLE_DEVICES"},
    {FINDING_GPU_FAR, "ZE_AFFINITY_MASK"},
    {FINDING_ADAPTER_FAR, "HFI_UNIT"},
    {FINDING_ADAPTER_FAR, "UCX_NET_DEVICES"},
    {FINDING_ADAPTER_FAR, "NCCL_IB_HCA"},
    {FINDING_CONTEXTS_SHORT, "PSM2_MULTI_EP"},
    {FINDING_CONTEXTS_SHORT, "PSM2_SHAREDCONTEXTS"},
};

/* Takes over `text`. */
static void set_text(json_t *description, const char *key, char *text)
{
    json_object_set_new(description, key, json_string(text));
    free(text);
}

/* A policy, tried out on the planner. */
struct trial {
    struct libbind_policy *policy;
    struct libbind_step *step;
    struct libbind_plan *plan; /* NULL if the policy cannot be met */
};

/* With NULL for `cpus`, the step has the whole node. */
static struct trial try_policy(struct machine *machine, const char *words, const char *cpus,
                               size_t tasks)
{
    struct trial trial = {
        .policy = libbind_policy_parse(NULL, words, NULL),
        .step = libbind_step_new((unsigned)tasks, NULL),
    };
    if (trial.policy && trial.step &&
        libbind_step_set_text(trial.step, LIBBIND_STEP_CPUS, cpus, NULL) == 0)
        trial.plan = libbind_plan_new(machine_node(machine), trial.policy, trial.step, NULL);
    return trial;
}

static void trial_clear(struct trial *trial)
{
    libbind_plan_free(trial->plan);
    libbind_step_free(trial->step);
    libbind_policy_free(trial->policy);
}

/* Whether `words` would give each task that many CPUs out of `cpus`. */
static bool gives_enough(struct machine *machine, const char *words, const char *cpus, size_t tasks,
                         unsigned threads)
{
    struct trial trial = try_policy(machine, words, cpus, tasks);
    bool enough = trial.plan != NULL;
    hwloc_bitmap_t mask = new_set();
    for (unsigned task = 0; enough && task < tasks; task++) {
        char *list = need(libbind_plan_task(trial.plan, task, LIBBIND_TASK_CPUS, NULL));
        enough = hwloc_bitmap_list_sscanf(mask, list) == 0 &&
                 (unsigned)hwloc_bitmap_weight(mask) >= threads;
        free(list);
    }
    hwloc_bitmap_free(mask);
    trial_clear(&trial);
    return enough;
}

static bool works_without_warning(struct machine *machine, const char *words, size_t tasks)
{
    struct trial trial = try_policy(machine, words, NULL, tasks);
    bool works = trial.plan != NULL;
    enum libbind_note kind;
    for (unsigned i = 0; works && libbind_plan_note(trial.plan, i, &kind); i++)
        works = kind != LIBBIND_NOTE_WARNING;
    trial_clear(&trial);
    return works;
}

/* Returns the plainest policy that has a CPU for each thread, or NULL. The caller frees it. */
static char *find_layout(struct machine *machine, hwloc_const_bitmap_t cpus, size_t tasks,
                         unsigned threads)
{
    unsigned count = (unsigned)hwloc_bitmap_weight(cpus);
    if (tasks * threads > count)
        return NULL;
    char *list = list_text(cpus);
    char *tried[] = {
        format_text("auto"),
        format_text("threads=%u", threads),
        format_text("threads=%u,smt=%u", threads,
                    count / MAX(machine_count_cores(machine, cpus), 1)),
    };
    char *found = NULL;
    for (size_t i = 0; i < COUNT(tried); i++) {
        if (!found && gives_enough(machine, tried[i], list, tasks, threads))
            found = tried[i];
        else
            free(tried[i]);
    }
    free(list);
    return found;
}

/* Where busy steps of one job have the same CPUs, returns this step's equal part of them. Otherwise
 * returns NULL. The caller frees it. */
static hwloc_bitmap_t find_part(const struct audit *audit, const struct step *step)
{
    unsigned steps = 0;
    unsigned position = 0;
    for (size_t i = 0; i < audit->step_count; i++) {
        const struct step *other = audit->steps[i];
        if (other == step)
            position = steps;
        steps += other->busy && steps_share_job(step, other) &&
                 hwloc_bitmap_isequal(step->cpus, other->cpus);
    }
    unsigned cores = machine_count_cores(audit->machine, step->cpus);
    if (steps < 2 || cores < steps)
        return NULL;

    hwloc_bitmap_t part = new_set();
    unsigned index = 0;
    for (hwloc_obj_t core = NULL; (core = machine_next_core(audit->machine, step->cpus, core));)
        if (index++ * steps / cores == position)
            hwloc_bitmap_or(part, part, core->cpuset);
    hwloc_bitmap_and(part, part, step->cpus);
    return part;
}

/* One policy cures all of a step's findings about CPUs. */
static void cure_cpus(struct audit *audit, const struct step *step, json_t *description)
{
    unsigned threads = 1;
    for (size_t i = 0; i < step->task_count; i++)
        threads = MAX(threads, MAX(step->tasks[i]->busy, task_asked_threads(step->tasks[i])));
    hwloc_bitmap_t part = find_part(audit, step);
    hwloc_const_bitmap_t cpus = part ? part : step->cpus;
    char *layout = find_layout(audit->machine, cpus, step->task_count, threads);
    char *list = list_text(cpus);
    set_text(
        description, "policy",
        format_text("%s%s%s", layout ? layout : "auto", part ? ",cpus=" : "", part ? list : ""));

    size_t room = (size_t)hwloc_bitmap_weight(cpus) / MAX(step->task_count, 1);
    if (!layout && room == 0)
        set_text(description, "advice", format_text("ask for a CPU for each task"));
    else if (!layout)
        set_text(description, "advice",
                 format_text("run at most %zu thread%s a task, or ask for more CPUs", room,
                             plural(room)));
    if (!layout && task_asked_threads(step->tasks[0]) > MAX(room, 1))
        json_array_append_new(json_object_get(description, "unset"),
                              json_string("OMP_NUM_THREADS"));
    free(list);
    free(layout);
    hwloc_bitmap_free(part);
}

static void cure_gpus(const struct audit *audit, const struct step *step, json_t *description)
{
    set_text(description, "policy", format_text("gpu=split"));
    for (size_t index = 0; index < step->task_count; index++) {
        const struct task *task = step->tasks[index];
        for (size_t i = 0; task->findings >> FINDING_GPU_FAR & 1 && i < task->device_count; i++) {
            const struct device *device = &audit->devices[task->devices[i]];
            if (device->kind == DEVICE_GPU && !hwloc_bitmap_intersects(device->beside, step->cpus))
                set_text(description, "advice",
                         format_text(
                             "ask for CPUs beside the GPUs, as with --gres-flags=enforce-binding"));
        }
    }
}

/* Only so many tasks can share a context. Past that, the step has to keep off the fabric. */
static void cure_contexts(struct audit *audit, const struct step *step, json_t *description)
{
    const char *providers = process_variable(step->tasks[0]->main, "FI_PROVIDER");
    const char *words =
        providers && strcasecmp(providers, "opx") == 0 ? "fabric=opx" : "fabric=psm2";
    bool fits = works_without_warning(audit->machine, words, step->task_count);
    set_text(description, "policy", format_text("%s", fits ? words : "fabric=tcp"));
    if (!fits)
        set_text(description, "advice", format_text("to use the fabric, run fewer tasks a node"));
}

static bool any_task_sets(const struct step *step, const char *variable)
{
    for (size_t i = 0; i < step->task_count; i++)
        if (process_variable(step->tasks[i]->main, variable))
            return true;
    return false;
}

static void add_overrides(const struct step *step, enum finding finding, json_t *description)
{
    json_t *variables = json_array();
    for (size_t i = 0; i < COUNT(overrides); i++)
        if (overrides[i].finding == finding && any_task_sets(step, overrides[i].variable))
            json_array_append_new(variables, json_string(overrides[i].variable));
    json_object_set_new(description, "unset", variables);
}

/* With no launcher to number them, each task would be planned as the only one. */
static void advise_numbering(const struct step *step, json_t *description)
{
    if (step->tasks[0]->leader->kind || step->task_count < 2)
        return;
    const char *advice = text_at(description, "advice");
    set_text(description, "advice",
             format_text("%s%sstart each with 'bind-policy exec -n %zu -r any'", advice,
                         *advice ? "; " : "", step->task_count));
}

void add_cure(struct audit *audit, const struct step *step, enum finding finding,
              json_t *description)
{
    add_overrides(step, finding, description);
    switch (finding) {
    case FINDING_CONTEXTS_SHORT:
        cure_contexts(audit, step, description);
        break;
    case FINDING_MEMORY_REMOTE:
        set_text(description, "policy", format_text("mem=bind"));
        break;
    case FINDING_GPU_FAR:
        cure_gpus(audit, step, description);
        break;
    case FINDING_ADAPTER_FAR:
        set_text(description, "policy", format_text("nic=pin"));
        break;
    default:
        cure_cpus(audit, step, description);
    }
    advise_numbering(step, description);
}
