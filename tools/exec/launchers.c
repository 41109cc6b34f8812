#include "launchers.h"

#include "arguments.h"
#include "process.h"
#include "report.h"

#include <argz.h>
#include <envz.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Lists the variables that libbind set, as NAME=HASH,NAME=HASH. */
static const char *const own_variables = "LIBBIND_SET";

bool number_variable(const char *name, unsigned *number)
{
    const char *value = name ? getenv(name) : NULL;
    return value && parse_number(value, number);
}

static int refuse_count(const char *launcher)
{
    return report(STATUS_INVALID, "%s does not say how many tasks this node has; give -n N",
                  launcher);
}

static int refuse_narrowed(const struct launch *launch)
{
    return report(STATUS_UNMET,
                  "%s has already bound this task, so the step's CPUs are not known; "
                  "use %s, or give them with --cpus LIST",
                  launch->launcher->name, launch->launcher->unbind);
}

/* For a launcher that runs inside the job: its own mask is what its tasks would have, unbound. */
static int take_launcher_cpus(const struct launch *launch, unsigned tasks, hwloc_bitmap_t cpus)
{
    (void)tasks;
    hwloc_bitmap_t whole = launch->process ? process_cpus(launch->process) : NULL;
    int status = whole && hwloc_bitmap_copy(cpus, whole) != 0 ? report_no_memory() : STATUS_OK;
    hwloc_bitmap_free(whole);
    return status;
}

/* For a launcher whose own mask may hold other jobs' CPUs. */
static int require_unbound(const struct launch *launch, unsigned tasks, hwloc_bitmap_t cpus)
{
    hwloc_bitmap_t whole = launch->process && tasks > 1 ? process_cpus(launch->process) : NULL;
    bool narrowed = whole && !hwloc_bitmap_isincluded(whole, cpus);
    hwloc_bitmap_free(whole);
    return narrowed ? refuse_narrowed(launch) : STATUS_OK;
}

/* A CPU set or a rank file is how some schedulers keep jobs apart, and mpirun runs outside it. */
static int find_open_mpi_cpus(const struct launch *launch, unsigned tasks, hwloc_bitmap_t cpus)
{
    static const char *const fences[] = {
        "OMPI_MCA_hwloc_base_cpu_set",     "OMPI_MCA_hwloc_base_cpu_list",
        "OMPI_MCA_orte_rankfile",          "OMPI_MCA_rmaps_rank_file_path",
        "PRTE_MCA_hwloc_default_cpu_list",
    };
    /* Open MPI 5 does not pass its options on as variables. */
    char *option = process_option(
        launch->process,
        "@(+(-)@(cpu-set|cpu-list|rankfile)|*@(pe-list|PE-LIST)=*|@(rankfile|RANKFILE):*)");
    bool fenced = option != NULL;
    free(option);
    for (size_t i = 0; i < COUNT(fences); i++)
        fenced |= getenv(fences[i]) != NULL;
    return (fenced ? require_unbound : take_launcher_cpus)(launch, tasks, cpus);
}

/* No variable holds the count, and a job's nodes need not have equal shares. */
static int count_flux_tasks(unsigned *tasks)
{
    unsigned nodes;
    if (number_variable("FLUX_JOB_NNODES", &nodes) && nodes == 1 &&
        number_variable("FLUX_JOB_SIZE", tasks))
        return STATUS_OK;

    // NOLINTNEXTLINE(cert-env33-c): the command is constant, and runs with the caller's own rights
    FILE *answer = popen("node=$(flux job taskmap --nodeid=\"$FLUX_TASK_RANK\" \"$FLUX_JOB_ID\") &&"
                         "flux job taskmap --ntasks=\"$node\" \"$FLUX_JOB_ID\"",
                         "re");
    if (!answer)
        return refuse_count("Flux");
    char *line = NULL;
    size_t size;
    bool counted = getline(&line, &size, answer) > 0 && parse_number(line, tasks);
    free(line);
    pclose(answer);
    return counted ? STATUS_OK : refuse_count("Flux");
}

/* Unlike SLURM_TASKS_PER_NODE, this list has one task in a batch script. */
static int count_slurm_tasks(unsigned *tasks)
{
    const char *ranks = getenv("SLURM_GTIDS");
    if (!ranks)
        return refuse_count("Slurm");
    *tasks = count_items(ranks);
    return STATUS_OK;
}

static int add_masks(hwloc_bitmap_t cpus, const char *masks)
{
    char *copy = strdup(masks);
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    int status = copy && mask ? STATUS_OK : report_no_memory();
    for (char *rest = copy; status == STATUS_OK && rest;)
        if (hwloc_bitmap_taskset_sscanf(mask, strsep(&rest, ",")) == 0 &&
            hwloc_bitmap_or(cpus, cpus, mask) != 0)
            status = report_no_memory();
    hwloc_bitmap_free(mask);
    free(copy);
    return status;
}

/* slurmstepd may run anywhere on the node, but Slurm lists the masks that it gave the tasks. */
static int find_slurm_cpus(const struct launch *launch, unsigned tasks, hwloc_bitmap_t cpus)
{
    if (tasks == 1)
        return STATUS_OK;
    const char *type = getenv("SLURM_CPU_BIND_TYPE");
    const char *masks = getenv("SLURM_CPU_BIND_LIST");
    if (type && masks && strstr(type, "mask_cpu") && count_items(masks) >= tasks)
        return add_masks(cpus, masks);

    unsigned allocated;
    if (number_variable("SLURM_CPUS_ON_NODE", &allocated) &&
        (unsigned)hwloc_bitmap_weight(cpus) < allocated)
        return refuse_narrowed(launch);
    return STATUS_OK;
}

/* Where the process tree cannot tell two apart, the earlier is taken for the inner. */
static const struct launcher launchers[] = {
    {
        .name = "torchrun",
        .local_rank = "LOCAL_RANK",
        .rank = "RANK",
        .local_count = "LOCAL_WORLD_SIZE",
        .count = "WORLD_SIZE",
        .step = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"},
        .process = "@(pt_elastic|torchrun|python*)",
        .find_cpus = take_launcher_cpus,
    },
    {
        .name = "Open MPI",
        .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
        .rank = "OMPI_COMM_WORLD_RANK",
        .local_count = "OMPI_COMM_WORLD_LOCAL_SIZE",
        .count = "OMPI_COMM_WORLD_SIZE",
        .step = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
        .process = "@(mpirun*|mpiexec*|orte*|prte*)",
        .unbind = "mpirun --bind-to none with no CPU set or rank file",
        .find_cpus = find_open_mpi_cpus,
    },
    {
        /* MPICH's launcher, and Intel MPI's. */
        .name = "Hydra",
        .local_rank = "MPI_LOCALRANKID",
        .rank = "PMI_RANK",
        .other_rank = "PMI_ID", /* under -pmi-port */
        .local_count = "MPI_LOCALNRANKS",
        .count = "PMI_SIZE",
        .step = {"I_MPI_HYDRA_UUID"},
        .process = "*pmi_proxy",
        .step_option = "--control-port",
        .find_cpus = take_launcher_cpus,
    },
    {
        .name = "Flux",
        .local_rank = "FLUX_TASK_LOCAL_ID",
        .rank = "FLUX_TASK_RANK",
        .count = "FLUX_JOB_SIZE",
        .step = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"},
        .process = "flux-shell*",
        .count_tasks = count_flux_tasks,
        .find_cpus = take_launcher_cpus,
    },
    {
        .name = "PALS",
        .local_rank = "PALS_LOCAL_RANKID",
        .rank = "PALS_RANKID",
        .local_count = "PALS_LOCAL_SIZE",
        .step = {"PALS_APID"},
        .process = "pals*",
        .unbind = "mpiexec --cpu-bind none",
        .find_cpus = require_unbound,
    },
    {
        .name = "Slurm",
        .local_rank = "SLURM_LOCALID",
        .rank = "SLURM_PROCID",
        .count = "SLURM_STEP_NUM_TASKS",
        .size = "SLURM_CPUS_PER_TASK",
        .step = {"SLURM_JOB_ID", "SLURM_STEP_ID"},
        .gpu_binding = "SLURMD_TRES_BIND",
        .process = "slurmstepd",
        .unbind = "srun --bind-policy=off with no --cpu-bind",
        .count_tasks = count_slurm_tasks,
        .find_cpus = find_slurm_cpus,
    },
};

static const char *rank_variable(const struct launcher *launcher)
{
    return launcher->other_rank && !getenv(launcher->rank) ? launcher->other_rank : launcher->rank;
}

static bool are_equal(const char *variable, const char *other)
{
    unsigned first;
    unsigned second;
    return number_variable(variable, &first) && number_variable(other, &second) && first == second;
}

/* A wrapper script often repeats its launcher's numbers under the names that its program reads, as
 * LOCAL_RANK=$SLURM_LOCALID does for PyTorch. A count must agree too, or the first task of a real
 * inner launcher would pass for a copy. */
static bool is_copy(const struct launcher *copy)
{
    unsigned count;
    bool counts =
        number_variable(copy->count, &count) || number_variable(copy->local_count, &count);
    for (const struct launcher *each = copy + 1; each < launchers + COUNT(launchers); each++)
        if (are_equal(copy->local_rank, each->local_rank) &&
            are_equal(rank_variable(copy), rank_variable(each)) &&
            (!counts || are_equal(copy->count, each->count)))
            return true;
    return false;
}

/* Returns the nearest ancestor that lacks this task's variables, and so gave them to it. */
static pid_t find_giver(const struct launcher *launcher, bool local, unsigned *distance)
{
    const char *const names[] = {
        local ? launcher->local_rank : NULL,
        local ? launcher->local_count : NULL,
        rank_variable(launcher),
        launcher->count,
        launcher->step[0],
        launcher->step[1],
        launcher->step[2],
    };
    pid_t pid = getppid();
    for (*distance = 0; process_shares_variables(pid, names, COUNT(names)); ++*distance)
        pid = process_parent(pid);
    return pid;
}

/* libbind gives PSM2 its ranks in Hydra's variables. They are still ours unless the list of what we
 * set came down through the process that gave them, which has then set them anew. */
static bool is_ours(const char *variable, pid_t giver)
{
    size_t length = strlen(variable);
    for (const char *item = getenv(own_variables); item; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, variable, length) == 0 && item[length] == '=')
            return !process_shares_variables(giver, &own_variables, 1);
    }
    return false;
}

/* Children inherit the variables of every launcher above them, so the nearest giver decides.
 * `local` says whether its local rank and count are needed too. */
static struct launch find_innermost(bool local)
{
    struct launch launch = {0};
    unsigned nearest = UINT_MAX;
    for (const struct launcher *each = launchers; each < launchers + COUNT(launchers); each++) {
        if (!getenv(each->local_rank) || !getenv(rank_variable(each)))
            continue;
        unsigned distance;
        pid_t giver = find_giver(each, local, &distance);
        bool in_sight = process_is_named(giver, each->process);
        /* A daemon such as slurmstepd gives an outer launcher's variables along with its own. */
        distance = 2 * distance + !in_sight;
        if (distance >= nearest || (local && is_ours(each->local_rank, giver)) ||
            (!in_sight && is_copy(each)))
            continue;
        nearest = distance;
        launch = (struct launch){each, in_sight ? giver : 0};
    }
    return launch;
}

struct launch launch_find(void)
{
    return find_innermost(true);
}

const char *launch_rank(void)
{
    const struct launcher *launcher = find_innermost(false).launcher;
    return launcher ? getenv(rank_variable(launcher)) : NULL;
}

int launch_disown_variables(const struct launch *launch)
{
    const char *list = getenv(own_variables);
    char *items;
    size_t length;
    if (!list || !launch->launcher->local_count)
        return STATUS_OK;
    if (argz_create_sep(list, ',', &items, &length) != 0)
        return report_no_memory();
    envz_remove(&items, &length, launch->launcher->local_rank);
    envz_remove(&items, &length, launch->launcher->local_count);
    argz_stringify(items, length, ',');
    int failed = items ? setenv(own_variables, items, 1) : unsetenv(own_variables);
    free(items);
    return failed ? report_no_memory() : STATUS_OK;
}

int launch_count(const struct launch *launch, unsigned *tasks)
{
    const struct launcher *launcher = launch->launcher;
    if (launcher->count_tasks)
        return launcher->count_tasks(tasks);
    const char *value = getenv(launcher->local_count);
    return value ? read_number(launcher->local_count, value, 1, tasks)
                 : refuse_count(launcher->name);
}

bool launch_binds_gpus(const struct launch *launch)
{
    const struct launcher *launcher = launch->launcher;
    const char *binding = launcher && launcher->gpu_binding ? getenv(launcher->gpu_binding) : NULL;
    return binding && strstr(binding, "gpu:") && !strstr(binding, "none");
}

char *launch_name(const struct launch *launch)
{
    const struct launcher *launcher = launch->launcher;
    char *name = NULL;
    size_t length;
    FILE *stream = open_memstream(&name, &length);
    if (!stream)
        return NULL;

    /* For Slurm this gives JOB.STEP, which is also the plugin's name for the step. */
    const char *separator = "";
    for (size_t i = 0; i < MAX_STEP_VARIABLES && launcher->step[i]; i++) {
        const char *value = getenv(launcher->step[i]);
        if (value) {
            fprintf(stream, "%s%s", separator, value);
            separator = ".";
        }
    }
    if (!*separator) {
        const char *option = launcher->step_option;
        char *value = option ? process_option(launch->process, option) : NULL;
        fputs(value ? value : launcher->name, stream);
        free(value);
    }
    fclose(stream);
    return name;
}
