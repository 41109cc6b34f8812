/* The GPUs that Slurm or Flux gave a step. With neither, a list of GPUs is the user's own. */
#include "input/caller/caller.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A job that is submitted from a step inherits that step's variables, so they cannot tell a job's
 * script from a step. The title of its slurmstepd can, as in "slurmstepd: [12.batch]". */
static bool is_jobs_script(const struct caller *caller)
{
    pid_t pid = getppid();

    while (pid && !process_is_named(pid, launchers[SLURM].process))
        pid = process_parent(pid);
    if (!pid)
        return !caller_job_variable(caller, "SLURM_STEP_GPUS") &&
               !caller_job_variable(caller, "SLURM_STEP_ID");

    struct words title = process_read(pid, "cmdline");
    bool script = words_find(title, "*.@(batch|interactive|extern)[] ]*") != NULL;
    free(title.text);
    return script;
}

/* A task knows only its own part of what Slurm divides, and Slurm may have chosen that part to
 * suit the task's mask. */
static int keep_slurms_division(struct libbind_step *step, const char *own,
                                struct libbind_error **error)
{
    step->keep_gpus = true;
    if (step->tasks == 1)
        return libbind_step_set_text(step, LIBBIND_STEP_GPUS, own, error);
    if (libbind_step_set_text(step, LIBBIND_STEP_GPUS, "", error) < 0)
        return -1;
    return libbind_step_set_text(step, LIBBIND_STEP_DOUBT,
                                 "Slurm gave each task GPUs that the others cannot see, so the "
                                 "tasks keep Slurm's masks; give the policy to srun instead",
                                 error);
}

static int take_slurms(struct caller *caller, struct libbind_error **error)
{
    const char *job = caller_job_variable(caller, "SLURM_JOB_GPUS");
    const char *list = caller_job_variable(caller, "SLURM_STEP_GPUS");
    const char *binding = caller_job_variable(caller, "SLURMD_TRES_BIND");
    bool binds = binding && strstr(binding, "gpu:");
    bool unbinds = binds && strstr(binding, "none");

    /* Under --gpu-bind=none, Slurm 22.05 removes the step's list. */
    if ((job || list) && (is_jobs_script(caller) || (unbinds && !list)))
        list = job;
    else if (list && binds && !unbinds && caller->launcher == &launchers[SLURM])
        return keep_slurms_division(caller->step, list, error);
    return libbind_step_set_text(caller->step, LIBBIND_STEP_GPUS, list ? list : "", error);
}

int caller_find_gpus(struct caller *caller, struct libbind_error **error)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    bool slurms_task = caller->launcher == &launchers[SLURM];

    /* Flux writes a job's GPUs there, whatever their vendor, and -1 for none. */
    if (list && !slurms_task && (getenv("FLUX_TASK_RANK") || getenv("FLUX_URI")))
        return libbind_step_set_text(caller->step, LIBBIND_STEP_GPUS, *list == '-' ? "" : list,
                                     error);
    return slurms_task || caller_job_variable(caller, "SLURM_JOB_ID") ? take_slurms(caller, error)
                                                                      : 0;
}
