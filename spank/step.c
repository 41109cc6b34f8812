/* Describes Slurm's step to the library, as far as it is known before the tasks are forked. */
#include "srun.h"
#include "stepd.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns the option or setting that keeps the tasks on the CPUs that Slurm chose, or NULL. */
static const char *find_cause(spank_t spank, const struct stepd *stepd)
{
    const char *distribution = job_variable(spank, "SLURM_DISTRIBUTION");
    const char *memory = job_variable(spank, "SLURM_MEM_BIND_TYPE");

    if (!job_variable(spank, NO_CPU_BIND_VARIABLE) && cpu_bind_has(spank, ""))
        return "--cpu-bind";
    if (job_variable(spank, "SLURM_NTASKS_PER_SOCKET"))
        return "--ntasks-per-socket";
    /* What comes before a colon deals tasks to nodes, and holds whatever we do. */
    if (distribution && (strchr(distribution, ':') || strstr(distribution, "plane")))
        return "--distribution";
    if (policy_flags(stepd) & LIBBIND_POLICY_ASKS)
        return NULL;
    /* NUMA nodes named task by task were chosen to suit the order in which Slurm places tasks. */
    if (memory && (strstr(memory, "_mem") || strstr(memory, "rank")))
        return "--mem-bind";

    char *partition = job_partition(spank);
    const char *setting = conf_site_binding(partition);
    free(partition);
    return setting;
}

/* SPANK says 1 where no -c was given. The variable may be the job's, or another component's. */
static unsigned find_size(spank_t spank, const struct job *job, unsigned facts)
{
    bool given = facts ? !(facts & SRUN_NO_SIZE) : job_number(spank, "SLURM_CPUS_PER_TASK") == 1;

    return given || job->cpus_per_task > 1 ? job->cpus_per_task : 0;
}

static int describe_numbers(spank_t spank, struct stepd *stepd, unsigned facts,
                            struct libbind_error **error)
{
    const struct job *job = &stepd->job;
    bool whole = !job->heterogeneous; /* else the variables are the last component's */
    const struct {
        enum libbind_step_number field;
        unsigned value;
    } numbers[] = {
        {LIBBIND_STEP_CPUS_PER_TASK, stepd->binding.size},
        {LIBBIND_STEP_JOB_CPUS, whole ? job_number(spank, "SLURM_CPUS_PER_TASK") : 0},
        {LIBBIND_STEP_CPUS_PER_GPU, job_number(spank, CPUS_PER_GPU_VARIABLE)},
        {LIBBIND_STEP_THREADS_PER_CORE, job_number(spank, "SLURM_THREADS_PER_CORE")},
        {LIBBIND_STEP_USER, job->user},
        {LIBBIND_STEP_NODES, whole ? job->nodes : job_number(spank, "SLURM_STEP_NUM_NODES")},
        {LIBBIND_STEP_MOST_TASKS, job->fullest.tasks},
        {LIBBIND_STEP_KEEP_MEMORY, job_variable(spank, "SLURM_MEM_BIND_TYPE") != NULL},
        {LIBBIND_STEP_UNEQUAL_TASKS, (facts & SRUN_UNEQUAL_TASKS) != 0},
        {LIBBIND_STEP_IS_LAUNCHER, (facts & SRUN_LAUNCHER) != 0},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (libbind_step_set_number(stepd->step, numbers[i].field, numbers[i].value, error) < 0)
            return -1;
    }
    return 0;
}

static int describe_name(spank_t spank, struct stepd *stepd, struct libbind_error **error)
{
    const struct job *job = &stepd->job;
    char name[sizeof "4294967295.4294967295+4294967295"];
    int length = sprintf(name, "%u.%u", job->id, job->step);

    /* Components can share both ids, but srun listens to each on a port of its own. */
    if (job->heterogeneous)
        sprintf(name + length, "+%u", job_number(spank, "SLURM_STEP_LAUNCHER_PORT"));
    return libbind_step_set_text(stepd->step, LIBBIND_STEP_NAME, name, error);
}

int step_describe(spank_t spank, struct stepd *stepd, struct libbind_error **error)
{
    struct libbind_step *step = stepd->step;
    unsigned facts = job_number(spank, FACTS_VARIABLE);

    stepd->binding = (struct slurm_binding){
        .cause = find_cause(spank, stepd),
        /* The variables of one component stay set for those after it. */
        .names_cpus = !job_variable(spank, NO_CPU_BIND_VARIABLE) && cpu_bind_has(spank, "_cpu") &&
                      !stepd->job.heterogeneous,
        .size = find_size(spank, &stepd->job, facts),
    };
    /* Of what is inherited, only the cpuset's memory nodes stay. */
    if ((!stepd->simulated && libbind_step_inherit(step, error) < 0) ||
        libbind_step_set_environment(step, job_environment(spank), error) < 0 ||
        libbind_step_set_text(step, LIBBIND_STEP_PROGRAM, stepd->job.program, error) < 0 ||
        describe_numbers(spank, stepd, facts, error) < 0 || describe_name(spank, stepd, error) < 0)
        return -1;
    return gpus_describe(spank, stepd, error);
}
