/* The rules for each finding. docs/findings.md gives them in words. */
#include "audit.h"

#include "allocate.h"
#include "arguments.h"
#include "table.h"
#include "values.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Sites reserve up to a core in four, and pinned threads leave some where tasks are uneven. */
    CORES_FOR_EACH_SPARE = 4,
    /* Less than this can be what a process touched before it was bound. */
    LEAST_REMOTE_KIBIBYTES = 16 << 10,
};

void blame(struct task *task, enum finding finding, const char *format, ...)
{
    task->findings |= 1U << finding;
    if (task->step->details[finding])
        return;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    task->step->details[finding] =
        format_text("task %u %s", task_number(task), (char *)need(length < 0 ? NULL : text));
    free(text);
}

/* Takes over `detail`. */
static void blame_step(struct step *step, enum finding finding, char *detail)
{
    step->details[finding] = detail;
    for (size_t i = 0; i < step->task_count; i++)
        step->tasks[i]->findings |= 1U << finding;
}

bool steps_share_job(const struct step *one, const struct step *other)
{
    return strcmp(one->job, other->job) == 0 &&
           one->tasks[0]->leader->user == other->tasks[0]->leader->user;
}

unsigned task_asked_threads(const struct task *task)
{
    long asked = process_number(task->main, "OMP_NUM_THREADS", 0);
    return asked > INT32_MAX ? INT32_MAX : (unsigned)asked;
}

/* A runtime that pins threads confines the first one to a core long before it starts the others,
 * and helper threads inherit that. Until then the task's real mask cannot be seen. */
static bool hides_mask(const struct machine *machine, const struct task *task)
{
    static const char *const pinning[] = {"OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};
    bool pins = false;
    for (size_t i = 0; i < COUNT(pinning); i++)
        pins |= process_variable(task->main, pinning[i]) != NULL;
    return pins && task->busy <= 1 && task_asked_threads(task) > 1 &&
           machine_count_cores(machine, task->work_cpus) == 1;
}

static void judge_asked_threads(const struct machine *machine, struct task *task)
{
    unsigned asked = task_asked_threads(task);
    unsigned cpus = (unsigned)hwloc_bitmap_weight(task->cpus);
    if (asked > cpus && !hides_mask(machine, task))
        blame(task, FINDING_THREADS_EXCEED_CPUS, "has OMP_NUM_THREADS=%u and %u CPU%s", asked, cpus,
              plural(cpus));
}

static void judge_memory(const struct machine *machine, struct task *task)
{
    double all = 0;
    for (unsigned i = 0; i < machine->memory_count; i++)
        all += task->kibibytes[i];
    if (task->remote_kibibytes >= LEAST_REMOTE_KIBIBYTES && 2 * task->remote_kibibytes > all)
        blame(task, FINDING_MEMORY_REMOTE,
              "has %.0f of its %.0f MiB on other domains than its CPUs",
              task->remote_kibibytes / 1024, all / 1024);
}

/* Runtimes open devices that they never use, so one that is near acquits the task. An adapter is
 * far only if the node has a nearer one. */
static void judge_devices(const struct audit *audit, struct task *task, enum device_kind kind)
{
    const struct device *far = NULL;
    for (size_t i = 0; i < task->device_count; i++) {
        const struct device *device = &audit->devices[task->devices[i]];
        if (device->kind != kind)
            continue;
        if (hwloc_bitmap_intersects(device->beside, task->work_cpus))
            return;
        if (kind == DEVICE_GPU || hwloc_bitmap_intersects(device->alternative, task->work_cpus))
            far = device;
    }
    if (!far)
        return;
    char *beside = list_text(far->beside);
    char *cpus = list_text(task->work_cpus);
    blame(task, kind == DEVICE_GPU ? FINDING_GPU_FAR : FINDING_ADAPTER_FAR,
          "runs on CPUs %s, but %s is beside %s", cpus, far->name, beside);
    free(cpus);
    free(beside);
}

/* Under spare=, a task keeps cores for helper threads that may not have started. */
static void remove_cores_of(const struct machine *machine, const struct task *task,
                            hwloc_bitmap_t idle)
{
    if (hides_mask(machine, task))
        hwloc_bitmap_andnot(idle, idle, task->step->cpus);
    const char *spare = process_variable(task->main, "LIBBIND_SPARE_CPUS");
    hwloc_bitmap_t cpus = new_set();
    if (spare)
        hwloc_bitmap_list_sscanf(cpus, spare);
    hwloc_bitmap_or(cpus, cpus, task->cpus);
    for (hwloc_obj_t core = NULL; (core = machine_next_core(machine, cpus, core));)
        hwloc_bitmap_andnot(idle, idle, core->cpuset);
    hwloc_bitmap_free(cpus);
}

static void judge_idle_cores(const struct audit *audit, struct step *step)
{
    hwloc_bitmap_t idle = need(hwloc_bitmap_dup(step->cpus));
    for (size_t i = 0; i < audit->step_count; i++) {
        const struct step *other = audit->steps[i];
        for (size_t task = 0;
             other->busy && steps_share_job(step, other) && task < other->task_count; task++)
            remove_cores_of(audit->machine, other->tasks[task], idle);
    }
    unsigned count = machine_count_cores(audit->machine, idle);
    unsigned held = machine_count_cores(audit->machine, step->cpus);
    if (count * CORES_FOR_EACH_SPARE > held) {
        char *list = list_text(idle);
        blame_step(step, FINDING_CORES_IDLE,
                   format_text("no task can run on %u of the step's %u cores (CPU%s %s)", count,
                               held, plural((size_t)hwloc_bitmap_weight(idle)), list));
        free(list);
    }
    hwloc_bitmap_free(idle);
}

static void judge_unbound(const struct machine *machine, struct step *step)
{
    hwloc_bitmap_t *spans = allocate(step->task_count, sizeof(hwloc_bitmap_t));
    for (size_t i = 0; i < step->task_count; i++) {
        spans[i] = new_set();
        for (unsigned domain = 0; domain < machine->domain_count; domain++)
            if (hwloc_bitmap_intersects(machine->domains[domain], step->tasks[i]->work_cpus))
                hwloc_bitmap_set(spans[i], domain);
    }
    for (size_t i = 0; i < step->task_count; i++) {
        int domains = hwloc_bitmap_weight(spans[i]);
        for (size_t other = 0; domains > 1 && other < step->task_count; other++) {
            if (other != i && hwloc_bitmap_isequal(spans[i], spans[other])) {
                blame(step->tasks[i], FINDING_UNBOUND,
                      "spans the same %d memory domains as task %u", domains,
                      task_number(step->tasks[other]));
                break;
            }
        }
    }
    for (size_t i = 0; i < step->task_count; i++)
        hwloc_bitmap_free(spans[i]);
    free(spans);
}

/* Whether the task has yet to open a context, and could ask for one of its own. */
static bool could_want_context(const struct audit *audit, const struct task *task)
{
    for (size_t i = 0; i < task->device_count; i++)
        if (strstr(audit->devices[task->devices[i]].file, "/hfi1_"))
            return false;
    const char *providers = process_variable(task->main, "FI_PROVIDER");
    if (providers && *providers && *providers != '^' && !strcasestr(providers, "psm2") &&
        !strcasestr(providers, "opx"))
        return false;
    bool shares = process_number(task->main, "PSM2_MULTI_EP", 1) == 0 ||
                  process_variable(task->main, "FI_OPX_CONTEXT_SHARING");
    return task->has_fabric_library && !shares;
}

static void judge_contexts(const struct audit *audit, struct step *step)
{
    bool wanted = false;
    for (size_t i = 0; i < step->task_count; i++)
        wanted |= could_want_context(audit, step->tasks[i]);
    if (!wanted)
        return;
    const struct libbind_node *node = machine_node(audit->machine);
    unsigned contexts = 0;
    for (unsigned unit = 0; unit < libbind_node_count(node, LIBBIND_PART_UNIT); unit++)
        contexts += libbind_node_unit(node, unit, LIBBIND_UNIT_CONTEXTS);
    if (contexts > 0 && step->task_count > contexts)
        blame_step(
            step, FINDING_CONTEXTS_SHORT,
            format_text("%zu tasks could each open an endpoint, and the node has %u context%s",
                        step->task_count, contexts, plural(contexts)));
}

static bool is_first_of_job(const struct audit *audit, size_t index)
{
    size_t first = 0;
    while (!steps_share_job(audit->steps[first], audit->steps[index]))
        first++;
    return first == index;
}

/* A task that sleeps may be waiting for its devices, so those are judged in any case. */
void judge(struct audit *audit)
{
    for (size_t i = 0; i < audit->step_count; i++) {
        struct step *step = audit->steps[i];
        if (is_first_of_job(audit, i))
            judge_crowding(audit, step);
        for (size_t index = 0; index < step->task_count; index++) {
            struct task *task = step->tasks[index];
            judge_devices(audit, task, DEVICE_GPU);
            judge_devices(audit, task, DEVICE_ADAPTER);
            if (task->busy) {
                judge_asked_threads(audit->machine, task);
                judge_memory(audit->machine, task);
            }
        }
        judge_contexts(audit, step);
        if (step->busy)
            judge_unbound(audit->machine, step);
        if (step->busy && step->holds_cpus)
            judge_idle_cores(audit, step);
    }
}
