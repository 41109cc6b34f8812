/* The placement stage from end to end, and the reasons that it gives. */
#include "base/error.h"
#include "plan/cpus/placer.h"

#include <stdlib.h>

static struct size size_asked(const struct placer *placer)
{
    if (placer->threads)
        return (struct size){.need = placer->threads, .in_cpus = placer->policy->smt != 0};
    if (placer->step->cpus_per_task)
        return (struct size){.need = placer->step->cpus_per_task, .in_cpus = true, .exact = true};
    return (struct size){.need = placer->compact};
}

/* Whether a task's mask says how many threads it should run. One that the launcher made by itself
 * may be a whole socket that other tasks have too. */
static bool masks_count_threads(const struct placer *placer)
{
    if (placer->kept != KEPT_BY_USER)
        return !placer->kept || masks_are_disjoint(placer);
    for (unsigned task = 0; task < placer->placement->task_count; task++) {
        if (!placer->launched[task].count)
            return false;
    }
    return true;
}

static void count_threads(struct placer *placer)
{
    struct placement *placement = placer->placement;
    const struct libbind_policy *policy = placer->policy;
    unsigned threads = placer->threads ? placer->threads : placer->step->cpus_per_task;

    placement->sized = threads != 0;
    placement->threads_are_cpus = policy->smt || (threads && !placer->threads);
    if (placement->hands_off || policy->layout == LAYOUT_SAFE)
        return;
    /* Slurm counted the CPUs of -c before smt= took some away: those threads are not wanted. */
    if (policy->smt && !placer->threads && !placer->size.exact)
        threads = 0;
    if (!threads && masks_count_threads(placer))
        threads = smallest_mask(placer, policy->smt != 0);
    for (unsigned i = 0; i < placement->task_count; i++)
        placement->tasks[i].threads = threads;
}

/* Returns the group that holds an entry of placement.cpus. */
static struct span group_holding(const struct placer *placer, const struct group *groups,
                                 unsigned count, unsigned cpu)
{
    while (count > 1) {
        unsigned half = count / 2;
        bool later = cpu >= placer->cores[groups[half].cores.first].cpus.first;

        groups += later ? half : 0;
        count = later ? count - half : half;
    }
    return cpus_of(placer, groups->cores);
}

static void widen(struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned count;
    const struct group *groups =
        groups_push(placer, whole_pool(placer), placer->policy->bind, &count);

    for (struct task *task = placement->tasks; task < placement->tasks + placement->task_count;
         task++) {
        struct span first = group_holding(placer, groups, count, task->cpus.first);
        struct span last = group_holding(placer, groups, count, span_end(task->cpus) - 1);

        task->cpus = (struct span){first.first, span_end(last) - first.first};
    }
    groups_pop(placer, count);
    note_reason(placer->notes, "placement", "bind=%s widens the masks; the thread count stays",
                policy_value_name(WORD_BIND, placer->policy->bind));
}

static void explain_sharing(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned tasks = placement->task_count;
    unsigned cpus = placement->usable_cpus;
    unsigned asked = placer->threads ? 0 : placer->step->cpus_per_task;

    if (tasks > cpus && tasks % cpus)
        note_reason(placer->notes, "placement", "%u tasks outnumber %u CPUs: %u or %u share each",
                    tasks, cpus, tasks / cpus, tasks / cpus + 1);
    else if (tasks > cpus)
        note_reason(placer->notes, "placement", "%u tasks outnumber %u CPU%s: %u share each", tasks,
                    cpus, plural(cpus), tasks / cpus);
    else if (tasks > placer->core_count)
        note_reason(placer->notes, "placement",
                    "%u tasks outnumber %u core%s: they share cores, but no hardware thread", tasks,
                    placer->core_count, plural(placer->core_count));
    else
        note_reason(placer->notes, "placement", "%u task%s %s %u core%s in %u memory domain%s",
                    tasks, plural(tasks),
                    placer->compact ? "packed into the first of" : "spread over",
                    placer->core_count, plural(placer->core_count), placer->domain_count,
                    plural(placer->domain_count));
    if (asked > 1 && !placer->size.exact)
        note_reason(placer->notes, "placement",
                    "%u CPUs a task would take %u of the %u there are, so the tasks divide those",
                    asked, asked * tasks, cpus);
}

static void explain_idle_cores(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned idle = placer->core_count;
    struct set used = {0};
    struct set unused = {0};
    struct text list = {0};

    if (placement->task_count >= placer->core_count)
        return;
    for (const struct task *task = placement->tasks;
         task < placement->tasks + placement->task_count; task++) {
        for (unsigned core = task->cores.first; core < span_end(task->cores); core++)
            set_add(&used, core);
    }
    for (unsigned i = 0; i < placer->core_count; i++) {
        if (set_has(&used, placer->cores[i].core))
            idle--;
        else
            placement_cpu_set(placement, placer->cores[i].cpus, &unused);
    }
    if (!idle)
        return;
    text_add_set(&list, &unused);
    placer->notes->failed |= list.failed;
    note_reason(placer->notes, "placement", "%u core%s idle (CPU%s %s): %s", idle,
                idle == 1 ? " is" : "s are", plural(set_count(&unused)), text_string(&list),
                placer->size.need ? "the tasks' size needs no more"
                : placement->gpus ? "using more would take a task out of its cache or domain, or "
                                    "away from its GPU"
                                  : "using more would take a task out of its cache or domain");
    text_clear(&list);
}

/* Tasks that wait for each other all run at the pace of the slowest core. */
static void explain_kinds(const struct placer *placer)
{
    struct placement *placement = placer->placement;
    unsigned slow = 0;

    for (unsigned i = 0; i < placer->core_count; i++)
        slow += placement->node->cores[placer->cores[i].core].kind == CORE_EFFICIENCY;
    if (slow && slow < placer->core_count)
        note_reason(placer->notes, "placement",
                    "%u of the %u cores %s for efficiency, and slower; cores=performance leaves "
                    "such cores out",
                    slow, placer->core_count, slow == 1 ? "is" : "are");
}

/* Forgets the notes from number `count` on, which were about a placement that is given up. */
static void drop_notes(struct notes *notes, unsigned count)
{
    while (notes->count > count)
        free(notes->list[--notes->count].text);
}

static int place_by_size(struct placer *placer, struct libbind_error **error)
{
    free(placer->placement->gpus);
    placer->placement->gpus = NULL;
    placer->numbered = false;
    if (place_on_cpus(placer, error) < 0)
        return -1;
    explain_sharing(placer);
    explain_kinds(placer);
    return place_with_gpus(placer, error);
}

static bool pool_holds_floor(const struct placer *placer)
{
    return placer->floor <= most_of(1, placer->placement->usable_cpus / placer->step->tasks);
}

/* Places the tasks as the policy says and, if that leaves one below the floor, again with the floor
 * for their size. */
static int place_above_floor(struct placer *placer, struct libbind_error **error)
{
    unsigned notes = placer->notes->count;
    bool divides = !placer->size.need;

    if (place_by_size(placer, error) < 0)
        return -1;
    if (!pool_holds_floor(placer) || smallest_mask(placer, true) >= placer->floor)
        return 0;
    drop_notes(placer->notes, notes);
    note_reason(placer->notes, "floor",
                "the job asked for %u CPUs or threads a task, so none has fewer CPUs",
                placer->floor);
    placer->threads = 0;
    placer->size = (struct size){.need = placer->floor,
                                 .in_cpus = true,
                                 .exact = placer->step->cpus_per_task != 0,
                                 .stretches = divides};
    return place_by_size(placer, error);
}

/* Sets `kept` where the masks that it chose would harm the job. */
static int choose_masks(struct placer *placer, struct libbind_error **error)
{
    if (placer->policy->by_default && !pool_holds_floor(placer)) {
        placer->kept = KEPT_FOR_FLOOR;
        return 0;
    }
    if (place_above_floor(placer, error) < 0)
        return -1;
    count_threads(placer);
    explain_idle_cores(placer);
    if (placer->policy->bind != LEVEL_CORE)
        widen(placer);
    if (!placer->numbered && order_tasks(placer, error) < 0)
        return -1;
    return hold_to_packages(placer, error);
}

static int fit_round_kept_masks(struct placer *placer, struct libbind_error **error)
{
    keep_masks(placer);
    if (placer->kept == KEPT_OFF)
        return 0;
    if (place_with_gpus(placer, error) < 0)
        return -1;
    count_threads(placer);
    return 0;
}

/* Fills `placement` from nothing. `placer` is a copy that holds only the inputs, and `*kept` may
 * come back with a reason to try again and keep the masks. */
static int attempt(struct placer placer, enum kept *kept, struct libbind_error **error)
{
    struct placement *placement = placer.placement;
    int status = -1;

    *placement = (struct placement){
        .node = placer.node,
        .tasks = calloc(placer.step->tasks, sizeof(struct task)),
        .task_count = placer.step->tasks,
        .keeps_cpus = *kept != KEPT_NOT,
    };
    if (!placement->tasks)
        return fail_memory(error);
    placer.kept = *kept;
    placer.size = size_asked(&placer);
    if (pool_build(&placer, error) == 0 && read_launched(&placer, error) == 0)
        status = *kept ? fit_round_kept_masks(&placer, error) : choose_masks(&placer, error);
    *kept = placer.kept;
    free(placer.cores);
    free(placer.stack);
    free(placer.launched);
    return status;
}

int place_tasks(const struct inputs *inputs, const struct placement_facts *facts,
                struct placement *placement, struct notes *notes, struct libbind_error **error)
{
    struct placer placer = {
        .node = inputs->node,
        .policy = inputs->policy,
        .step = inputs->step,
        .step_gpus = facts->gpus,
        .notes = notes,
        .placement = placement,
        .threads = inputs->policy->threads,
        .compact = inputs->policy->layout == LAYOUT_COMPACT,
    };
    enum kept kept = kept_from_the_start(inputs->policy, inputs->step);
    unsigned earlier_notes = notes->count;

    placer.floor = find_floor(&placer, facts->user_threads);
    if (attempt(placer, &kept, error) < 0)
        return -1;
    if (placement->keeps_cpus || !kept)
        return 0;
    placement_clear(placement);
    drop_notes(notes, earlier_notes);
    return attempt(placer, &kept, error);
}

void placement_clear(struct placement *placement)
{
    free(placement->tasks);
    free(placement->cpus);
    free(placement->gpus);
}

void placement_cpu_set(const struct placement *placement, struct span cpus, struct set *set)
{
    for (unsigned i = cpus.first; i < span_end(cpus); i++)
        set_add(set, placement->node->cpus[placement->cpus[i]].os);
}
