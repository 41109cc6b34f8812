#include "input/step.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/strings.h"
#include "input/node/gpu-names.h"
#include "input/node/sysfs.h"

#include <errno.h>
#include <numaif.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct libbind_step *libbind_step_new(unsigned tasks, struct libbind_error **error)
{
    if (!tasks || tasks > MAX_TASKS) {
        fail(error, LIBBIND_ERROR_INVALID, "a step has 1 to %d tasks on a node, not %u", MAX_TASKS,
             tasks);
        return NULL;
    }

    struct libbind_step *step = calloc(1, sizeof *step);
    if (!step) {
        fail_memory(error);
        return NULL;
    }
    step->tasks = tasks;
    return step;
}

int libbind_step_inherit(struct libbind_step *step, struct libbind_error **error)
{
    struct set cpus = {0};
    struct set memory = {0};

    if (!step)
        return fail_null(error, __func__, "a step");
    if (sched_getaffinity(0, sizeof cpus, (cpu_set_t *)cpus.words) < 0)
        return fail_system(error, "cannot read this process's CPUs");

    /* Refused by a kernel without NUMA and by some containers; neither restricts the nodes. */
    bool has_memory = get_mempolicy(NULL, memory.words, MAX_CPUS, NULL, MPOL_F_MEMS_ALLOWED) == 0;
    if (!has_memory && errno != ENOSYS && errno != EPERM)
        return fail_system(error, "cannot read this process's NUMA nodes");
    if (libbind_step_set_environment(step, environ, error) < 0)
        return -1;
    step->cpus = cpus;
    step->has_cpus = true;
    step->user = getuid();
    step->memory = memory;
    step->has_memory = has_memory;
    return 0;
}

static int set_list(struct set *set, bool *has, const char *list, unsigned limit, const char *what,
                    struct libbind_error **error)
{
    if (list && set_parse(set, list, limit, what, error) < 0)
        return -1;
    *has = list != NULL;
    return 0;
}

const char *step_gpu_name(const struct libbind_step *step, unsigned id)
{
    return id < MAX_GPUS ? NULL : step->gpu_names[id - MAX_GPUS];
}

static int add_gpu_name(struct libbind_step *step, const char name[GPU_NAME_SIZE], struct set *set,
                        struct libbind_error **error)
{
    unsigned index = 0;

    while (index < step->gpu_name_count && strcmp(step->gpu_names[index], name) != 0)
        index++;
    if (index == MAX_GPUS)
        return fail(error, LIBBIND_ERROR_INVALID, "the step names more than the limit of %d GPUs",
                    MAX_GPUS);
    if (index == step->gpu_name_count) {
        void *names = reallocarray(step->gpu_names, index + 1, GPU_NAME_SIZE);
        if (!names)
            return fail_memory(error);
        step->gpu_names = names;
        memcpy(step->gpu_names[step->gpu_name_count++], name, GPU_NAME_SIZE);
    }
    set_add(set, MAX_GPUS + index);
    return 0;
}

/* Parses a list of numbers, or one whose entries are numbers, PCI addresses and UUIDs. */
static int parse_gpus(struct libbind_step *step, const char *list, struct set *set,
                      const char *what, struct libbind_error **error)
{
    struct set parsed = {0};

    if (!strchr(list, ':') && !gpu_list_has_uuids(list))
        return set_parse(set, list, MAX_GPUS, what, error);
    for (const char *at = list; *(at += strspn(at, ", \t\r\n"));) {
        char name[GPU_NAME_SIZE];

        gpu_name_read(&at, name);
        unsigned number = sysfs_parse_name(name, "");
        if (number < MAX_GPUS)
            set_add(&parsed, number);
        else if (!gpu_name_is_uuid(name) && !gpu_name_tidy_address(name))
            return fail(error, LIBBIND_ERROR_INVALID,
                        "%s: '%s' is not a list such as 0,1 or 0000:c1:00.0 or GPU-8f6d", what,
                        list);
        else if (add_gpu_name(step, name, &parsed, error) < 0)
            return -1;
    }
    *set = parsed;
    return 0;
}

static int set_string(char **field, const char *value, struct libbind_error **error)
{
    char *copy = value ? strdup(value) : NULL;

    if (value && !copy)
        return fail_memory(error);
    free(*field);
    *field = copy;
    return 0;
}

int libbind_step_set_text(struct libbind_step *step, enum libbind_step_text field,
                          const char *value, struct libbind_error **error)
{
    if (!step)
        return fail_null(error, __func__, "a step");
    switch (field) {
    case LIBBIND_STEP_CPUS:
        return set_list(&step->cpus, &step->has_cpus, value, MAX_CPUS, "the step's CPUs", error);
    case LIBBIND_STEP_MEMORY:
        return set_list(&step->memory, &step->has_memory, value, MAX_MEMORY_NODES,
                        "the step's NUMA nodes", error);
    case LIBBIND_STEP_GPUS:
        if (parse_gpus(step, value ? value : "", &step->gpus, "the step's GPUs", error) < 0)
            return -1;
        step->has_gpus = value != NULL;
        return 0;
    case LIBBIND_STEP_NAME:
        return set_string(&step->name, value, error);
    case LIBBIND_STEP_PROGRAM:
        return set_string(&step->program, value, error);
    case LIBBIND_STEP_LAUNCHERS:
        return set_string(&step->launchers, value, error);
    case LIBBIND_STEP_RESERVE:
        return reserve_parse(&step->reserve, value ? value : "0", error);
    case LIBBIND_STEP_MUX:
        return set_string(&step->mux, value, error);
    case LIBBIND_STEP_KEPT_BY:
        return set_string(&step->kept_by, value, error);
    case LIBBIND_STEP_DOUBT:
        return set_string(&step->doubt, value, error);
    case LIBBIND_STEP_GPU_FILES:
        return set_string(&step->gpu_files, value, error);
    }
    return fail(error, LIBBIND_ERROR_INVALID, "a step has no text %d", (int)field);
}

static int set_count_of_cpus(unsigned *field, unsigned value, const char *what,
                             struct libbind_error **error)
{
    if (value > MAX_CPUS)
        return fail(error, LIBBIND_ERROR_INVALID, "%u %s is past the limit of %d", value, what,
                    MAX_CPUS);
    *field = value;
    return 0;
}

int libbind_step_set_number(struct libbind_step *step, enum libbind_step_number field,
                            unsigned value, struct libbind_error **error)
{
    if (!step)
        return fail_null(error, __func__, "a step");
    switch (field) {
    case LIBBIND_STEP_CPUS_PER_TASK:
        return set_count_of_cpus(&step->cpus_per_task, value, "CPUs a task", error);
    case LIBBIND_STEP_THREADS_PER_CORE:
        return set_count_of_cpus(&step->threads_per_core, value, "threads a core", error);
    case LIBBIND_STEP_USER:
        step->user = value;
        return 0;
    case LIBBIND_STEP_NODES:
        step->nodes = value;
        return 0;
    case LIBBIND_STEP_KEEP_CPUS:
        step->keep_cpus = value;
        return 0;
    case LIBBIND_STEP_KEEP_MEMORY:
        step->keep_memory = value;
        return 0;
    case LIBBIND_STEP_KEEP_GPUS:
        step->keep_gpus = value;
        return 0;
    case LIBBIND_STEP_GPUS_CONFINED:
        step->has_gpus_confined = true;
        step->gpus_confined = value;
        return 0;
    case LIBBIND_STEP_JOB_CPUS:
        step->job_cpus = least_of(value, MAX_CPUS + 1);
        return 0;
    case LIBBIND_STEP_CPUS_PER_GPU:
        step->cpus_per_gpu = least_of(value, MAX_CPUS + 1);
        return 0;
    case LIBBIND_STEP_UNEQUAL_TASKS:
        step->unequal_tasks = value;
        return 0;
    case LIBBIND_STEP_IS_LAUNCHER:
        step->is_launcher = value;
        return 0;
    case LIBBIND_STEP_MOST_TASKS:
        step->most_tasks = least_of(value, MAX_TASKS);
        return 0;
    case LIBBIND_STEP_LAUNCHER_RANKS:
        step->launcher_ranks = value;
        return 0;
    }
    return fail(error, LIBBIND_ERROR_INVALID, "a step has no number %d", (int)field);
}

int libbind_step_set_environment(struct libbind_step *step, char *const *environment,
                                 struct libbind_error **error)
{
    if (!step)
        return fail_null(error, __func__, "a step");
    char **copy = strings_pack(environment, strings_count(environment), error);

    if (!copy)
        return -1;
    free(step->environment);
    step->environment = copy;
    return 0;
}

static int make_room(struct task_lists *lists, unsigned tasks, unsigned more,
                     struct libbind_error **error)
{
    if (lists->count + more > MAX_LISTED)
        return fail(error, LIBBIND_ERROR_INVALID,
                    "the tasks' own lists hold more than the limit of %d numbers", MAX_LISTED);
    if (lists->count + more >= lists->capacity) {
        unsigned capacity = 2 * (lists->count + more) + 1;
        unsigned *numbers = reallocarray(lists->numbers, capacity, sizeof *numbers);
        if (!numbers)
            return fail_memory(error);
        lists->numbers = numbers;
        lists->capacity = capacity;
    }
    if (!lists->spans)
        lists->spans = calloc(tasks, sizeof *lists->spans);
    return lists->spans ? 0 : fail_memory(error);
}

/* A launcher that binds nothing gives every task the same long mask, which is stored once. */
int task_lists_store(struct task_lists *lists, unsigned tasks, unsigned task, const struct set *set,
                     struct libbind_error **error)
{
    struct span list = {lists->count, set_count(set)};

    if (make_room(lists, tasks, list.count, error) < 0)
        return -1;
    unsigned *numbers = lists->numbers + list.first;
    size_t size = list.count * sizeof *numbers;
    for (unsigned i = 0, next = 0; i < list.count; next = numbers[i++] + 1)
        numbers[i] = set_next(set, next);
    struct span *recent =
        &lists->recent[hash_bytes(HASH_64, numbers, size).value % REMEMBERED_LISTS];
    if (recent->count != list.count || memcmp(lists->numbers + recent->first, numbers, size) != 0) {
        *recent = list;
        lists->count += list.count;
    }
    lists->spans[task] = *recent;
    return 0;
}

void task_lists_clear(struct task_lists *lists)
{
    free(lists->spans);
    free(lists->numbers);
}

/* A list that is not `given` takes back an earlier one, and is otherwise as if never mentioned. */
static int set_task_list(const struct libbind_step *step, struct task_lists *lists, unsigned task,
                         const struct set *set, bool given, struct libbind_error **error)
{
    if (task >= step->tasks)
        return fail(error, LIBBIND_ERROR_INVALID, "the step has no task %u", task);
    return given || lists->spans ? task_lists_store(lists, step->tasks, task, set, error) : 0;
}

int libbind_step_set_task_mask(struct libbind_step *step, unsigned task, const void *mask,
                               size_t size, struct libbind_error **error)
{
    struct set set = {0};

    if (!step)
        return fail_null(error, __func__, "a step");
    for (size_t i = sizeof set; mask && i < size; i++) {
        if (((const char *)mask)[i])
            return fail(error, LIBBIND_ERROR_INVALID,
                        "task %u's mask goes past the highest CPU, %d", task, MAX_CPUS - 1);
    }
    if (mask)
        memcpy(&set, mask, size < sizeof set ? size : sizeof set);
    return set_task_list(step, &step->task_cpus, task, &set, mask, error);
}

int libbind_step_set_task_cpus(struct libbind_step *step, unsigned task, const char *cpus,
                               struct libbind_error **error)
{
    struct set set;

    if (!step)
        return fail_null(error, __func__, "a step");
    if (set_parse(&set, cpus ? cpus : "", MAX_CPUS, "a task's binding", error) < 0 ||
        set_task_list(step, &step->task_cpus, task, &set, cpus, error) < 0)
        return -1;
    step->keep_cpus |= cpus != NULL;
    step->named_cpus |= cpus != NULL;
    return 0;
}

int libbind_step_set_task_gpus(struct libbind_step *step, unsigned task, const char *gpus,
                               struct libbind_error **error)
{
    struct set set;

    if (!step)
        return fail_null(error, __func__, "a step");
    if (parse_gpus(step, gpus ? gpus : "", &set, "a task's binding", error) < 0 ||
        set_task_list(step, &step->listed_gpus, task, &set, gpus, error) < 0)
        return -1;
    step->keep_gpus |= gpus != NULL;
    return 0;
}

void libbind_step_set_claims(struct libbind_step *step, const struct libbind_claims *claims)
{
    if (step)
        step->claims = claims;
}

void libbind_step_free(struct libbind_step *step)
{
    if (!step)
        return;
    task_lists_clear(&step->task_cpus);
    task_lists_clear(&step->listed_gpus);
    free(step->gpu_names);
    free(step->name);
    free(step->program);
    free(step->launchers);
    free(step->mux);
    free(step->kept_by);
    free(step->doubt);
    free(step->gpu_files);
    free(step->environment);
    free(step);
}

static bool is_listed(const char *name, const char *list)
{
    return list && *name && list_has(list, ", ", name, strlen(name));
}

bool step_starts_launcher(const struct libbind_step *step)
{
    static const char known[] = "flux,orted,prted,hydra_pmi_proxy,hydra_bstrap_proxy,pmi_proxy,"
                                "torchrun,mpirun,mpiexec,mpiexec.hydra,orterun,prterun";

    if (step->is_launcher || !step->program)
        return step->is_launcher;

    const char *slash = strrchr(step->program, '/');
    const char *name = slash ? slash + 1 : step->program;
    return is_listed(name, known) || is_listed(name, step->launchers);
}
