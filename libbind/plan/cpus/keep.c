/* Decides whether the tasks keep the masks that the launcher made. A job that asked for nothing
 * must not be worse off than it would be with the launcher alone. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

/* threads= and spare= are not among them: they have a meaning inside any mask. */
enum {
    WORDS_THAT_CHOOSE_CPUS = 1U << WORD_SMT | 1U << WORD_BIND | 1U << WORD_ORDER | 1U << WORD_CPUS |
                             1U << WORD_NUMA | 1U << WORD_RESERVE | 1U << WORD_CORES,
};

enum kept kept_from_the_start(const struct libbind_policy *policy, const struct libbind_step *step)
{
    if (policy->layout == LAYOUT_OFF)
        return KEPT_OFF;
    if (step->keep_cpus)
        return KEPT_BY_USER;
    if (policy->layout == LAYOUT_SAFE)
        return KEPT_SAFE;
    if (step->doubt)
        return KEPT_IN_DOUBT;
    if (policy->by_default && step->tasks == 1)
        return KEPT_LONE_TASK;
    if (policy->by_default && (step->unequal_tasks || step->is_launcher))
        return KEPT_UNEQUAL_TASKS;
    return KEPT_NOT;
}

/* Counts the GPUs that the launcher gave the step, even where the policy ignores them. */
static unsigned count_gpus_held(const struct placer *placer)
{
    return placer->step->has_gpus ? set_count(&placer->step->gpus) : placer->node->gpu_count;
}

unsigned find_floor(const struct placer *placer)
{
    const struct libbind_step *step = placer->step;
    uint64_t for_gpus = (uint64_t)step->cpus_per_gpu * count_gpus_held(placer) / step->tasks;

    if (policy_asks(placer->policy, WORD_THREADS))
        return 1;
    if (step->cpus_per_task)
        return placer->policy->threads ? step->cpus_per_task : 1;
    return most_of(most_of(step->job_cpus, placer->user_threads),
                   for_gpus ? (unsigned)for_gpus : 1);
}

/* Returns the package that holds all of a mask, or NONE. */
static unsigned package_of(const struct placer *placer, struct span mask)
{
    const struct libbind_node *node = placer->node;
    const unsigned *cpus = placer->placement->cpus;
    unsigned first = node->cores[node->cpus[cpus[mask.first]].core].package;
    unsigned last = node->cores[node->cpus[cpus[span_end(mask) - 1]].core].package;

    return first == last ? first : NONE;
}

static bool launcher_has_bound(const struct placer *placer)
{
    for (unsigned task = 1; placer->masks_known && task < placer->step->tasks; task++) {
        if (placer->launched[task].first != placer->launched[0].first)
            return true;
    }
    return false;
}

/* Renumbers the tasks so that each is on its launcher's package, if every package has as many tasks
 * as the launcher gave it. */
static int number_by_package(struct placer *placer, struct libbind_error **error)
{
    struct placement *placement = placer->placement;
    unsigned tasks = placement->task_count;
    unsigned packages = placer->node->package_count;
    unsigned *ours = calloc(2 * tasks + packages + 1, sizeof *ours);
    bool equal = true;

    if (!ours)
        return fail_memory(error);

    unsigned *theirs = ours + tasks;
    unsigned *unclaimed = theirs + tasks;
    for (unsigned task = 0; task < tasks; task++) {
        ours[task] = least_of(package_of(placer, placement->tasks[task].own_cpus), packages);
        theirs[task] = least_of(package_of(placer, placer->launched[task]), packages);
        unclaimed[ours[task]]++;
    }
    for (unsigned task = 0; equal && task < tasks; task++)
        equal = unclaimed[theirs[task]]-- > 0;

    int status = equal ? renumber(placement, ours, packages + 1, theirs, error) : 0;
    free(ours);
    return status;
}

/* Whether one of a placed task's GPUs is on a package. */
static bool has_gpu_on(const struct placer *placer, const struct task *task, unsigned package)
{
    const struct libbind_node *node = placer->node;

    for (unsigned i = task->gpus.first; i < span_end(task->gpus); i++) {
        struct span local = node->gpus[placer->placement->gpus[i]].slot.cores;

        if (local.count && node->cores[local.first].package <= package &&
            package <= node->cores[span_end(local) - 1].package)
            return true;
    }
    return false;
}

/* Whether a placed task is on its launcher's package, or has left it for its own GPU's. */
static bool stays_or_follows_gpu(const struct placer *placer, unsigned number)
{
    const struct task *task = &placer->placement->tasks[number];
    unsigned ours = package_of(placer, task->own_cpus);
    unsigned theirs = package_of(placer, placer->launched[number]);
    bool has_own =
        placer->gpus_bound ? own_gpus(placer, number).count : placer->step_gpus->mode != GPU_KEEP;

    if (ours == NONE || count_gpus_beside(placer, number, task->own_cpus) <
                            count_gpus_beside(placer, number, placer->launched[number]))
        return false;
    return ours == theirs ||
           (has_own && has_gpu_on(placer, task, ours) && !has_gpu_on(placer, task, theirs));
}

/* Scripts choose a GPU by the task's number, as SLURM_LOCALID % 4, and count on the launcher's way
 * of laying those numbers over the packages. */
int hold_to_packages(struct placer *placer, struct libbind_error **error)
{
    if (!placer->policy->by_default || !(count_gpus_held(placer) || placer->gpus_bound) ||
        !launcher_has_bound(placer))
        return 0;
    if (!placer->numbered && !tasks_differ(placer) && number_by_package(placer, error) < 0)
        return -1;
    for (unsigned task = 0; !placer->kept && task < placer->step->tasks; task++) {
        if (!stays_or_follows_gpu(placer, task))
            placer->kept = KEPT_FOR_PACKAGES;
    }
    note_reason(placer->notes, "packages-kept",
                "the step has GPUs, so a task leaves the socket that it was launched on only for "
                "its own GPU's");
    return 0;
}

/* A task that trades would leave behind the memory that the user has bound it to. */
static bool may_trade(const struct placer *placer)
{
    return (placer->kept == KEPT_SAFE || placer->kept == KEPT_FOR_PACKAGES ||
            placer->kept == KEPT_FOR_FLOOR) &&
           !placer->step->doubt && !placer->step->keep_memory && placer->gpus_bound &&
           placer->step_gpus->count && masks_are_disjoint(placer);
}

static void explain_users_masks(const struct placer *placer)
{
    const struct libbind_policy *policy = placer->policy;
    const char *kept_by = placer->step->kept_by;

    if (!kept_by)
        note_reason(placer->notes, "masks-kept",
                    "the CPU binding given at launch stands, and the rest fits round it");
    else if (policy->asked & WORDS_THAT_CHOOSE_CPUS ||
             (policy_asks(policy, WORD_LAYOUT) && policy->layout == LAYOUT_COMPACT))
        note_warning(placer->notes, "masks-kept",
                     "the masks are %s; leave it out for the policy to choose the CPUs", kept_by);
    else
        note_reason(placer->notes, "masks-kept", "the masks are %s", kept_by);
}

static void explain_kept(const struct placer *placer)
{
    static const char *const reasons[] = {
        [KEPT_SAFE] = "the policy is safe",
        [KEPT_LONE_TASK] = "a lone task may be a pool, a shell or a launcher",
        [KEPT_UNEQUAL_TASKS] = "the tasks are not alike, or start others",
        [KEPT_FOR_FLOOR] = "the CPUs are too few for what the job asked for each task",
        [KEPT_FOR_PACKAGES] = "placing the tasks would take one from its socket or its GPU",
    };

    if (placer->kept == KEPT_OFF)
        note_reason(placer->notes, "off", "the policy is off%s: tasks run as they were launched",
                    policy_asks(placer->policy, WORD_LAYOUT) ? ""
                                                             : " by default (auto turns it on)");
    else if (placer->kept == KEPT_BY_USER)
        explain_users_masks(placer);
    else if (placer->kept == KEPT_IN_DOUBT)
        note_add(placer->notes, LIBBIND_NOTE_WARNING, LIBBIND_SCOPE_NODE, "doubt", "%s",
                 placer->step->doubt);
    else
        note_reason(placer->notes, "masks-kept",
                    "%s, so the masks are the launcher's; ask for auto to have them chosen",
                    reasons[placer->kept]);
    if (placer->placement->traded)
        note_reason(placer->notes, "masks-traded", "tasks trade masks to be beside their GPUs");
}

/* A mask may be too small for threads=. The job's own then stands, and a site's gives way. */
static void check_threads(struct placer *placer)
{
    for (unsigned task = 0; placer->threads && task < placer->step->tasks; task++) {
        unsigned threads = task_number(&placer->policy->task_threads, task);
        unsigned cpus = placer->launched[task].count;

        if (!cpus || cpus >= threads)
            continue;
        if (policy_asks(placer->policy, WORD_THREADS))
            note_warning(placer->notes, "threads-exceed-cpus",
                         "threads=%u puts %u threads on the %u CPU%s that a task was launched "
                         "with; launch each task with %u CPUs",
                         threads, threads, cpus, plural(cpus), threads);
        else
            placer->threads = 0;
        return;
    }
}

void keep_masks(struct placer *placer)
{
    struct placement *placement = placer->placement;
    const struct libbind_step *step = placer->step;
    bool may_be_anything = step->tasks == 1 || step->unequal_tasks || step->is_launcher;

    placement->hands_off =
        placer->kept == KEPT_FOR_FLOOR || (placer->policy->by_default && may_be_anything);
    placement->traded = may_trade(placer) && trade_masks(placer);
    for (unsigned task = 0; task < placement->task_count; task++) {
        struct span mask = placer->launched[task];

        place_next(placer, mask.count ? mask : (struct span){0, placement->usable_cpus});
    }
    explain_kept(placer);
    if (placer->kept != KEPT_OFF)
        check_threads(placer);
}
