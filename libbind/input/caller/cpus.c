/* The step's CPUs, as seen from a task that its launcher may have bound already. */
#include "base/error.h"
#include "input/caller/caller.h"

#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

/* Where the step's CPUs cannot be told from other jobs'. Those who did not ask for us still run,
 * with the masks that they came with. */
static int give_up(struct caller *caller, struct text *why, struct libbind_error **error)
{
    if (!caller->agent) {
        text_add_option(why, caller, LIBBIND_SELF_CPUS, "LIST");
        return fail_text(error, LIBBIND_ERROR_UNMET, why);
    }
    text_clear(why);
    return libbind_step_set_text(caller->step, LIBBIND_STEP_DOUBT,
                                 "no mask says which of the node's CPUs are this job's, so the "
                                 "ranks keep mpirun's masks; ask for whole nodes with --exclusive",
                                 error);
}

static int give_up_narrowed(struct caller *caller, struct libbind_error **error)
{
    const struct launcher *launcher = caller->launcher;
    struct text why = {0};

    text_add(&why,
             "%s has already bound this task, so the step's CPUs are not known; use %s, or give "
             "them with ",
             launcher->name, launcher->unbind);
    return give_up(caller, &why, error);
}

static int require_unbound(struct caller *caller, struct libbind_error **error)
{
    struct set others;

    if (caller->step->tasks == 1 || !caller->launcher_pid ||
        !process_cpus(caller->launcher_pid, &others))
        return 0;
    set_remove(&others, &caller->step->cpus);
    return set_count(&others) ? give_up_narrowed(caller, error) : 0;
}

/* Gives the tasks the masks of a list, and the step all their CPUs. Returns how many there are. */
static int take_masks(struct libbind_step *step, const char *masks, struct libbind_error **error)
{
    char *copy = strdup(masks);
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    int count = copy && bitmap ? 0 : fail_memory(error);

    for (char *rest = copy; count >= 0 && rest; count += count >= 0) {
        struct set mask;

        if (hwloc_bitmap_taskset_sscanf(bitmap, strsep(&rest, ",")) < 0)
            break;
        hwloc_bitmap_to_ulongs(bitmap, COUNT_OF(mask.words), mask.words);
        for (size_t i = 0; i < COUNT_OF(mask.words); i++)
            step->cpus.words[i] |= mask.words[i];
        if ((unsigned)count < step->tasks &&
            libbind_step_set_task_mask(step, (unsigned)count, &mask, sizeof mask, error) < 0)
            count = -1;
    }
    hwloc_bitmap_free(bitmap);
    free(copy);
    return count;
}

/* slurmstepd may run anywhere on the node, but Slurm lists the masks that it gave the tasks. */
static int take_slurms_masks(struct caller *caller, struct libbind_error **error)
{
    struct libbind_step *step = caller->step;
    const char *type = getenv("SLURM_CPU_BIND_TYPE");
    const char *masks = getenv("SLURM_CPU_BIND_LIST");
    int count = type && masks && strstr(type, "mask_cpu") ? take_masks(step, masks, error) : 0;

    if (count < 0)
        return -1;
    if ((unsigned)count < step->tasks &&
        set_count(&step->cpus) < caller_job_number(caller, "SLURM_CPUS_ON_NODE"))
        return give_up_narrowed(caller, error);
    return 0;
}

/* With most launchers, the node's other tasks may run on the CPUs of the launcher's own process. */
static int widen(struct caller *caller, struct libbind_error **error)
{
    const struct launcher *launcher = caller->launcher;
    pid_t process = caller->launcher_pid;
    struct set whole;

    if (launcher == &launchers[SLURM])
        return caller->step->tasks > 1 ? take_slurms_masks(caller, error) : 0;
    if (launcher->needs_unbound ||
        (launcher == &launchers[OPEN_MPI] && open_mpi_has_fence(process)))
        return require_unbound(caller, error);
    if (process && process_cpus(process, &whole))
        caller->step->cpus = whole;
    return 0;
}

int caller_find_cpus(struct caller *caller, const struct libbind_node *node,
                     struct libbind_error **error)
{
    struct libbind_step *step = caller->step;
    unsigned allocated = caller_job_number(caller, "SLURM_CPUS_ON_NODE");
    struct text why = {0};

    if (caller->texts[LIBBIND_SELF_CPUS])
        return libbind_step_set_text(step, LIBBIND_STEP_CPUS, caller->texts[LIBBIND_SELF_CPUS],
                                     error);
    /* Of several tasks, none can give its own mask, which the others do not know. */
    if (step->tasks == 1 &&
        libbind_step_set_task_mask(step, 0, &step->cpus, sizeof step->cpus, error) < 0)
        return -1;
    if (caller->launcher && widen(caller, error) < 0)
        return -1;

    /* Without task/cgroup, an unbound process can run anywhere on the node. Slurm's count may be of
     * cores or of hardware threads. */
    if (!allocated || allocated >= node->core_count || set_count(&step->cpus) < node->cpu_count)
        return 0;
    text_add(&why, "Slurm gave this step only some of the node's CPUs, and no mask says which; ask "
                   "for the whole node with --exclusive, or give ");
    return give_up(caller, &why, error);
}
