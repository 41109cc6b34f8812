#include "input/caller/launchers.h"

#include "input/environment.h"

#include <argz.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool read_decimal(const char *text, unsigned *number)
{
    char *end;

    if (!text)
        return false;
    text += strspn(text, " \t");
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || end[strspn(end, " \t\r\n")] || value > UINT_MAX)
        return false;
    *number = (unsigned)value;
    return true;
}

static bool read_variable(const char *name, unsigned *number)
{
    return name && read_decimal(getenv(name), number);
}

/* No variable holds the count, and a job's nodes need not have equal shares. */
static unsigned count_flux_tasks(void)
{
    unsigned nodes;
    unsigned tasks = 0;
    char line[sizeof "4294967295\n"];

    if (read_variable("FLUX_JOB_NNODES", &nodes) && nodes == 1 &&
        read_variable("FLUX_JOB_SIZE", &tasks))
        return tasks;

    // NOLINTNEXTLINE(cert-env33-c): the command is constant, and runs with the caller's own rights
    FILE *answer = popen("node=$(flux job taskmap --nodeid=\"$FLUX_TASK_RANK\" \"$FLUX_JOB_ID\") &&"
                         "flux job taskmap --ntasks=\"$node\" \"$FLUX_JOB_ID\"",
                         "re");
    if (answer) {
        read_decimal(fgets(line, sizeof line, answer), &tasks);
        pclose(answer);
    }
    return tasks;
}

/* Unlike SLURM_TASKS_PER_NODE, this list has one task in a batch script. */
static unsigned count_slurm_tasks(void)
{
    unsigned tasks = 0;

    for (const char *rank = getenv("SLURM_GTIDS"); rank; rank = strchr(rank + !!*rank, ','))
        tasks++;
    return tasks;
}

const struct launcher launchers[LAUNCHER_COUNT] = {
    [TORCHRUN] =
        {
            .name = "torchrun",
            .local_rank = "LOCAL_RANK",
            .rank = "RANK",
            .local_count = "LOCAL_WORLD_SIZE",
            .count = "WORLD_SIZE",
            .step = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"},
            .process = "@(pt_elastic|torchrun|python*)",
        },
    [OPEN_MPI] =
        {
            .name = "Open MPI",
            .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK",
            .rank = "OMPI_COMM_WORLD_RANK",
            .local_count = "OMPI_COMM_WORLD_LOCAL_SIZE",
            .count = "OMPI_COMM_WORLD_SIZE",
            .nodes = "OMPI_MCA_orte_num_nodes",
            .step = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
            .process = "@(mpirun*|mpiexec*|orte*|prte*)",
            .unbind = "mpirun --bind-to none with no CPU set or rank file",
        },
    [HYDRA] =
        {
            .name = "Hydra",
            .local_rank = "MPI_LOCALRANKID",
            .rank = "PMI_RANK",
            .other_rank = "PMI_ID", /* under -pmi-port */
            .local_count = "MPI_LOCALNRANKS",
            .count = "PMI_SIZE",
            .step = {"I_MPI_HYDRA_UUID"},
            .process = "*pmi_proxy",
            .step_option = "--control-port",
        },
    [FLUX] =
        {
            .name = "Flux",
            .local_rank = "FLUX_TASK_LOCAL_ID",
            .rank = "FLUX_TASK_RANK",
            .count = "FLUX_JOB_SIZE",
            .nodes = "FLUX_JOB_NNODES",
            .step = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"},
            .process = "flux-shell*",
            .count_tasks = count_flux_tasks,
        },
    [PALS] =
        {
            .name = "PALS",
            .local_rank = "PALS_LOCAL_RANKID",
            .rank = "PALS_RANKID",
            .local_count = "PALS_LOCAL_SIZE",
            .step = {"PALS_APID"},
            .process = "pals*",
            .unbind = "mpiexec --cpu-bind none",
            .needs_unbound = true,
        },
    [SLURM] =
        {
            .name = "Slurm",
            .local_rank = "SLURM_LOCALID",
            .rank = "SLURM_PROCID",
            .count = "SLURM_STEP_NUM_TASKS",
            .nodes = "SLURM_STEP_NUM_NODES",
            .step = {"SLURM_JOB_ID", "SLURM_STEP_ID"},
            .process = "slurmstepd",
            .unbind = "srun --bind-policy=off with no --cpu-bind",
            .count_tasks = count_slurm_tasks,
        },
};

static const char *rank_variable(const struct launcher *launcher)
{
    return launcher->other_rank && !getenv(launcher->rank) ? launcher->other_rank : launcher->rank;
}

const char *launcher_rank(const struct launcher *launcher)
{
    return getenv(rank_variable(launcher));
}

static bool are_equal(const char *variable, const char *other)
{
    unsigned first;
    unsigned second;

    return read_variable(variable, &first) && read_variable(other, &second) && first == second;
}

/* A wrapper script often repeats its launcher's numbers under the names that its program reads, as
 * LOCAL_RANK=$SLURM_LOCALID does for PyTorch. A count must agree too, or the first task of a real
 * inner launcher would pass for a copy. */
static bool is_copy(const struct launcher *copy)
{
    unsigned count;
    bool counts = read_variable(copy->count, &count) || read_variable(copy->local_count, &count);

    for (const struct launcher *each = copy + 1; each < launchers + LAUNCHER_COUNT; each++)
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

    for (*distance = 0; process_shares_variables(pid, names, COUNT_OF(names)); ++*distance)
        pid = process_parent(pid);
    return pid;
}

/* A plan gives PSM2 its ranks in Hydra's variables. They are still the plan's unless the list of
 * what it set came down through the process that gave them, which has then set them anew. */
static bool hydras_ranks_are_ours(void)
{
    static const char *const record = OUR_VARIABLES;
    const struct libbind_step step = {.environment = environ};
    unsigned distance;

    return variable_is_ours(&step, launchers[HYDRA].local_rank) &&
           variable_is_ours(&step, launchers[HYDRA].local_count) &&
           !process_shares_variables(find_giver(&launchers[HYDRA], true, &distance), &record, 1);
}

const char *launcher_value(const char *name)
{
    bool hydras = name == launchers[HYDRA].local_rank || name == launchers[HYDRA].local_count;

    if (hydras && hydras_ranks_are_ours())
        return former_value(&(struct libbind_step){.environment = environ}, name);
    return name ? getenv(name) : NULL;
}

/* Children inherit the variables of every launcher above them, so the nearest giver decides. */
const struct launcher *launcher_find(bool local, pid_t *process)
{
    const struct launcher *found = NULL;
    unsigned nearest = UINT_MAX;

    *process = 0;
    for (const struct launcher *each = launchers; each < launchers + LAUNCHER_COUNT; each++) {
        if (!launcher_rank(each) || !getenv(each->local_rank) ||
            (local && !launcher_value(each->local_rank)))
            continue;
        unsigned distance;
        pid_t giver = find_giver(each, local, &distance);
        bool in_sight = process_is_named(giver, each->process);
        /* A daemon such as slurmstepd gives an outer launcher's variables along with its own. */
        distance = 2 * distance + !in_sight;
        if (distance >= nearest || (!in_sight && is_copy(each)))
            continue;
        nearest = distance;
        found = each;
        *process = in_sight ? giver : 0;
    }
    return found;
}

const char *libbind_self_rank(void)
{
    pid_t process;
    const struct launcher *launcher = launcher_find(false, &process);

    return launcher ? launcher_rank(launcher) : NULL;
}

/* For Slurm this gives JOB.STEP, which is also the plugin's name for the step. */
void text_add_step_name(struct text *text, const struct launcher *launcher, pid_t process)
{
    const char *separator = "";

    for (size_t i = 0; i < COUNT_OF(launcher->step) && launcher->step[i]; i++) {
        const char *value = getenv(launcher->step[i]);
        if (value) {
            text_add(text, "%s%s", separator, value);
            separator = ".";
        }
    }
    if (*separator)
        return;

    struct words line = process_read(launcher->step_option ? process : 0, "cmdline");
    const char *option = words_find(line, launcher->step_option);
    const char *value = option ? argz_next(line.text, line.length, option) : NULL;
    text_add(text, "%s", value ? value : launcher->name);
    free(line.text);
}
