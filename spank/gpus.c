/* The step's GPUs. Slurm divides them among tasks (--gpus-per-task, --gpu-bind) only after the
 * fork, and tells each task no more than its own part. Under ConstrainDevices it numbers every part
 * from 0, and only the device cgroup knows which GPUs a task really has. */
#include "stepd.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define BINDING_VARIABLE "SLURMD_TRES_BIND"

static int describe_files(const struct stepd *stepd, struct libbind_error **error)
{
    struct text text = {0};

    for (const struct gpu_files *gpu = stepd->gpus.files; gpu->first; gpu++)
        text_add_item(&text, "%s", gpu->first);

    char *list = text_finish(&text, error);
    int result =
        list ? libbind_step_set_text(stepd->step, LIBBIND_STEP_GPU_FILES, list, error) : -1;
    free(list);
    return result;
}

int gpus_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error)
{
    struct slurm_gpus *gpus = &stepd->gpus;
    const char *allocated = job_variable(spank, "SLURM_STEP_GPUS");
    const char *outer = job_variable(spank, BINDING_VARIABLE);

    if (allocated && !parse_list(allocated, MAX_GPUS, &gpus->numbers) &&
        libbind_step_set_number(stepd->step, LIBBIND_STEP_KEEP_GPUS, 1, error) < 0)
        return -1;
    /* Slurm sets this again for each task that it binds; an outer step's would pass for that. */
    gpus->outer_binding = outer ? strdup(outer) : NULL;
    if (gpus->outer_binding)
        spank_unsetenv(spank, BINDING_VARIABLE);

    char *list = set_as_list(&gpus->numbers, error);
    int result = list ? libbind_step_set_text(stepd->step, LIBBIND_STEP_GPUS, list, error) : -1;
    free(list);
    return result == 0 && gpus->files ? describe_files(stepd, error) : result;
}

void gpus_restore(spank_t spank, const struct stepd *stepd)
{
    if (stepd->gpus.outer_binding)
        spank_setenv(spank, BINDING_VARIABLE, stepd->gpus.outer_binding, 0);
}

/* Gives the GPUs that a device cgroup lets this task open, and returns whether it denies any.
 * access() asks the cgroup as open() does, and does not wake the device. */
static bool is_confined(const struct slurm_gpus *gpus, struct set *allowed)
{
    bool denies = false;

    *allowed = (struct set){0};
    for (unsigned i = 0; gpus->files && gpus->files[i].first; i++) {
        if (access(gpus->files[i].last, R_OK) < 0 && errno == EPERM)
            denies = true;
        else
            set_add(allowed, i);
    }
    return denies;
}

/* Returns the GPU part of this task's --gpu-bind, or NULL. */
static const char *gpu_binding(spank_t spank)
{
    const char *binding = job_variable(spank, BINDING_VARIABLE);

    return binding ? strstr(binding, "gpu:") : NULL;
}

bool gpus_find_own(spank_t spank, const struct stepd *stepd, struct set *own)
{
    const struct slurm_gpus *gpus = &stepd->gpus;
    const char *binding = gpu_binding(spank);
    struct set listed;
    struct set allowed;

    if (set_count(&gpus->numbers) < 2 || policy_flags(stepd) & LIBBIND_POLICY_OFF)
        return false;
    /* Under --gpu-bind=none, Slurm 22.05 removes the list. */
    if (!parse_list(job_variable(spank, "SLURM_STEP_GPUS"), MAX_GPUS, &listed))
        listed = gpus->numbers;
    if (binding ? strstr(binding, "none") != NULL : set_count(&listed) == set_count(&gpus->numbers))
        return false;

    *own = is_confined(gpus, &allowed) ? allowed : listed;
    set_intersect(own, &gpus->numbers);
    /* A task that can open more GPUs, or others, than Slurm tells it of may use any of them. */
    if (set_count(own) != set_count(&listed))
        *own = (struct set){0};
    return true;
}

/* An earlier plugin may have moved the task into a container, which has only some of them. */
static bool finds_every_file(const struct gpu_files *files)
{
    for (const struct gpu_files *gpu = files; gpu && gpu->first; gpu++) {
        if (access(gpu->last, F_OK) < 0 && errno == ENOENT)
            return false;
    }
    return files != NULL;
}

/* Whether every task's GPUs are known. Where not every file could be tried, parts that all start at
 * 0 may be a cgroup's. */
static bool rows_are_certain(const struct stepd *stepd)
{
    bool certain = finds_every_file(stepd->gpus.files);

    for (unsigned task = 0; task < stepd->job.tasks; task++) {
        const struct set *own = &exchange_row(stepd->exchange, task)->gpus;
        unsigned count = set_count(own);
        if (!count)
            return false;
        certain |= set_next(own, count) != NONE || set_equal(own, &stepd->gpus.numbers);
    }
    return certain;
}

static int keep_in_doubt(struct libbind_step *step, struct libbind_error **error)
{
    if (libbind_step_set_number(step, LIBBIND_STEP_KEEP_GPUS, 1, error) < 0)
        return -1;
    return libbind_step_set_text(step, LIBBIND_STEP_DOUBT,
                                 "the tasks keep Slurm's masks: which GPUs each one has cannot be "
                                 "told; see bind_policy(8)",
                                 error);
}

int gpus_describe_tasks(spank_t spank, struct stepd *stepd, bool divided,
                        struct libbind_error **error)
{
    struct libbind_step *step = stepd->step;
    unsigned count = set_count(&stepd->gpus.numbers);
    struct set allowed;
    int result = 0;

    if (count && is_confined(&stepd->gpus, &allowed))
        result = libbind_step_set_number(step, LIBBIND_STEP_GPUS_CONFINED, 1, error);
    if (result == 0 && divided && !rows_are_certain(stepd))
        return keep_in_doubt(step, error);
    /* --gpu-bind=none is kept too, but it is also the way to free the GPUs for the job's gpu=. */
    if (!divided && (count < 2 || !gpu_binding(spank) || job_gave(stepd, "gpu")))
        return result;
    for (unsigned task = 0; result == 0 && task < stepd->job.tasks; task++) {
        const struct row *row = exchange_row(stepd->exchange, task);
        char *list = set_as_list(divided ? &row->gpus : &stepd->gpus.numbers, error);
        result = list ? libbind_step_set_task_gpus(step, task, list, error) : -1;
        free(list);
    }
    return result;
}
