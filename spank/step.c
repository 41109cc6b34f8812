/* Describes Slurm's step to the library. */
#include "binding.h"
#include "launch.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads the CPUs of our cpuset. Our own mask can be narrower, under a pinned slurmd; the kernel
 * cuts a request for every CPU down to the cpuset, wherever Slurm keeps its cgroups. */
static int read_cpuset(struct numbers *cpus)
{
    struct numbers own = {0};
    memset(cpus, 0xff, sizeof *cpus);
    if (sched_getaffinity(0, sizeof own, (cpu_set_t *)&own) < 0 ||
        sched_setaffinity(0, sizeof *cpus, (cpu_set_t *)cpus) < 0 ||
        sched_getaffinity(0, sizeof *cpus, (cpu_set_t *)cpus) < 0)
        return -1;
    return numbers_equal(&own, cpus) ? 0 : sched_setaffinity(0, sizeof own, (cpu_set_t *)&own);
}

static int find_cpus(struct launch *launch, struct numbers *cpus)
{
    struct numbers every;
    memset(&every, 0xff, sizeof every);
    if (!cpus_of_parts(launch->node, LIBBIND_PART_CPU, &every, cpus))
        return launch_fail_with(launch, NULL);
    if (!launch->simulated) {
        struct numbers cpuset;
        if (read_cpuset(&cpuset) < 0)
            return launch_fail(launch, "the kernel does not tell the step's CPUs");
        numbers_intersect(cpus, &cpuset);
    }
    launch->cpus_unknown =
        !allocation_cpus(&launch->job.allocation, &launch->declaration, launch->node, cpus);
    return 0;
}

static int describe_cpus(spank_t spank, struct launch *launch, const struct numbers *cpus,
                         struct libbind_error **error)
{
    char *list = numbers_text(cpus);
    int result = list ? libbind_step_set_text(launch->step, LIBBIND_STEP_CPUS, list, error) : -1;
    free(list);
    return result < 0 ? -1 : binding_describe_masks(spank, &launch->job, cpus, launch->step, error);
}

/* SPANK says 1 where no -c was given, and the variable may be the allocation's and not in force. */
static unsigned given_cpus_per_task(spank_t spank, const struct job *job)
{
    return job_number(spank, "SLURM_CPUS_PER_TASK") == job->cpus_per_task ? job->cpus_per_task : 0;
}

static unsigned threads_per_core(spank_t spank, const struct launch *launch,
                                 const struct numbers *cpus)
{
    /* Where the site has Slurm count a whole core as one CPU, -c counts cores. */
    if (given_cpus_per_task(spank, &launch->job) && !launch->cpus_unknown &&
        numbers_count(cpus) > launch->job.allocation.cpus)
        return 1;
    return job_number(spank, "SLURM_THREADS_PER_CORE");
}

static int describe_numbers(spank_t spank, struct launch *launch, const struct numbers *cpus,
                            struct libbind_error **error)
{
    const struct job *job = &launch->job;
    const struct {
        enum libbind_step_number field;
        unsigned value;
    } numbers[] = {
        {LIBBIND_STEP_CPUS_PER_TASK, given_cpus_per_task(spank, job)},
        {LIBBIND_STEP_THREADS_PER_CORE, threads_per_core(spank, launch, cpus)},
        {LIBBIND_STEP_USER, job->user},
        {LIBBIND_STEP_NODES,
         job->heterogeneous ? job_number(spank, "SLURM_STEP_NUM_NODES") : job->nodes},
        {LIBBIND_STEP_KEEP_CPUS, launch->cpu_option || launch->cpus_unknown},
        {LIBBIND_STEP_KEEP_MEMORY, binding_has_memory(spank)},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (libbind_step_set_number(launch->step, numbers[i].field, numbers[i].value, error) < 0)
            return -1;
    }
    return 0;
}

static int describe_texts(spank_t spank, struct launch *launch, struct libbind_error **error)
{
    const struct job *job = &launch->job;
    const struct site *site = &launch->site;
    char name[sizeof "4294967295.4294967295+4294967295"];
    int length = sprintf(name, "%u.%u", job->id, job->step);
    /* Components can share both ids, but srun listens to each on a port of its own. */
    if (job->heterogeneous)
        sprintf(name + length, "+%u", job_number(spank, "SLURM_STEP_LAUNCHER_PORT"));

    const struct {
        enum libbind_step_text field;
        const char *value;
    } texts[] = {
        {LIBBIND_STEP_NAME, name},
        {LIBBIND_STEP_PROGRAM, job->program},
        {LIBBIND_STEP_LAUNCHERS, site->launchers},
        {LIBBIND_STEP_RESERVE, site->reserve},
        {LIBBIND_STEP_MUX, site->mux},
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (libbind_step_set_text(launch->step, texts[i].field, texts[i].value, error) < 0)
            return -1;
    }
    return 0;
}

int step_describe(spank_t spank, struct launch *launch)
{
    struct numbers cpus;
    if (find_cpus(launch, &cpus) < 0)
        return -1;
    launch->cpu_option = binding_cpu_option(spank, launch->request.asks);

    /* Of what is inherited, only the cpuset's memory nodes stay. */
    struct libbind_error *error = NULL;
    launch->step = libbind_step_new(launch->job.tasks, &error);
    if (!launch->step || (!launch->simulated && libbind_step_inherit(launch->step, &error) < 0) ||
        libbind_step_set_environment(launch->step, job_environment(spank), &error) < 0 ||
        describe_numbers(spank, launch, &cpus, &error) < 0 ||
        describe_texts(spank, launch, &error) < 0 ||
        describe_cpus(spank, launch, &cpus, &error) < 0 || gpus_describe(spank, launch, &error) < 0)
        return launch_fail_with(launch, error);
    return 0;
}
