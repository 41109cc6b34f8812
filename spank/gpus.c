/* The step's GPUs. Slurm divides them among tasks (--gpus-per-task, --gpu-bind) only after the
 * fork, and tells each task no more than its own part, so the tasks tell one another. */
#include "launch.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* slurmstepd releases all its tasks at once, so this passes only if one has died. */
    EXCHANGE_MILLISECONDS = 10000
};

int gpus_describe(spank_t spank, struct launch *launch, struct libbind_error **error)
{
    struct numbers *gpus = &launch->gpus;
    unsigned on_node = libbind_node_count(launch->node, LIBBIND_PART_GPU);
    const char *allocated = job_variable(spank, "SLURM_STEP_GPUS");
    /* Slurm may count what we do not see, such as MIG instances; its numbers are then not ours. */
    if (allocated &&
        (!numbers_parse(gpus, allocated) || numbers_next(gpus, on_node) < MAX_NUMBERS)) {
        *gpus = (struct numbers){0};
        if (libbind_step_set_number(launch->step, LIBBIND_STEP_KEEP_GPUS, 1, error) < 0)
            return -1;
    }

    unsigned count = numbers_count(gpus);
    if (count > 1 && !launch->request.off) {
        launch->exchange = exchange_new(launch->job.tasks, count);
        if (!launch->exchange)
            return -1;
    }
    char *list = numbers_text(gpus);
    int result = list ? libbind_step_set_text(launch->step, LIBBIND_STEP_GPUS, list, error) : -1;
    free(list);
    return result;
}

/* Whether the user gave --gpu-bind, which is kept even where it leaves every task every GPU. But
 * --gpu-bind=none is also the way to free the GPUs for a gpu= of the job's own. */
static bool asked_for_binding(spank_t spank, const struct launch *launch)
{
    const char *binding = job_variable(spank, "SLURMD_TRES_BIND");
    const char *gpu = binding ? strstr(binding, "gpu:") : NULL;
    return gpu && !(launch->request.asks_gpus && strstr(gpu, "none"));
}

bool gpus_are_bound(spank_t spank, struct launch *launch, unsigned task, bool *known)
{
    struct numbers own;
    /* Under --gpu-bind=none, Slurm 22.05 removes the list. */
    if (!numbers_parse(&own, job_variable(spank, "SLURM_STEP_GPUS")))
        own = launch->gpus;
    unsigned char *row = exchange_row(launch->exchange, task);
    for (unsigned gpu = numbers_next(&launch->gpus, 0); gpu < MAX_NUMBERS;
         gpu = numbers_next(&launch->gpus, gpu + 1))
        *row++ = numbers_has(&own, gpu);

    *known = exchange_wait(launch->exchange, EXCHANGE_MILLISECONDS);
    size_t size = (size_t)launch->job.tasks * numbers_count(&launch->gpus);
    return !*known || asked_for_binding(spank, launch) ||
           memchr(exchange_row(launch->exchange, 0), false, size);
}

int gpus_describe_tasks(struct launch *launch, struct libbind_error **error)
{
    int result = 0;
    for (unsigned task = 0; result == 0 && task < launch->job.tasks; task++) {
        const unsigned char *row = exchange_row(launch->exchange, task);
        struct numbers own = {0};
        for (unsigned gpu = numbers_next(&launch->gpus, 0); gpu < MAX_NUMBERS;
             gpu = numbers_next(&launch->gpus, gpu + 1)) {
            if (*row++)
                numbers_add(&own, gpu);
        }
        char *list = numbers_text(&own);
        result = list ? libbind_step_set_task_gpus(launch->step, task, list, error) : -1;
        free(list);
    }
    return result;
}
