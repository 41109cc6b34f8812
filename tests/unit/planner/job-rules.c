/* Judges a plan by what its tasks would see: their masks and their variables. It reads nothing of
 * the planner's state, and takes the request from the job's numbers. */
#include "random-job.h"

#include "base/set.h"

#include <stdlib.h>

enum {
    MOST_SEARCHED = 6 /* tasks, for the exhaustive search */
};

struct seen_task {
    struct span extent; /* from its first core to its last */
    unsigned cores;
    unsigned cpus;
    unsigned threads;
    bool has_gpu[MOST_TILES]; /* by tile, or else by card */
    unsigned gpus;
};

struct seen {
    const struct job *job;
    const struct libbind_node *node;
    struct seen_task tasks[MOST_JOB_TASKS];
    unsigned owner[MOST_CORES]; /* 1 + the task */
    unsigned gpu_count;
    unsigned gpu_users[MOST_TILES];
};

static const char *read_mask(struct seen *seen, const struct libbind_plan *plan, unsigned number)
{
    struct seen_task *task = &seen->tasks[number];
    struct set mask;

    assert_false(libbind_plan_mask(plan, number, LIBBIND_TASK_CPUS, &mask, sizeof mask, NULL));
    for (unsigned core = 0; core < seen->node->core_count; core++) {
        struct span own = seen->node->cores[core].cpus;
        unsigned held = 0;

        for (unsigned i = own.first; i < span_end(own); i++)
            held += set_has(&mask, seen->node->cpus[i].os);
        if (!held)
            continue;
        if (!seen->job->has_core[core] || held < own.count || seen->owner[core])
            return "whole cores of the step's, each for one task";
        seen->owner[core] = number + 1;
        task->extent.first = task->cores++ ? task->extent.first : core;
        task->extent.count = core + 1 - task->extent.first;
        task->cpus += held;
    }
    return task->cores && task->cpus == set_count(&mask) ? NULL : "valid";
}

/* The spare CPUs are the mask's last cores, and no place has one of them. */
static bool has_right_spares(const struct seen *seen, unsigned number, char *const *environment)
{
    const char *places = value_in(environment, "OMP_PLACES", "");
    unsigned working = seen->tasks[number].cores - seen->job->spare;
    struct set spare = {0};
    struct set named;
    struct text expected = {0};

    for (unsigned core = 0, count = 0; core < seen->node->core_count; core++) {
        struct span own = seen->node->cores[core].cpus;

        if (seen->owner[core] != number + 1)
            continue;
        for (unsigned i = own.first; i < span_end(own); i++) {
            if (count >= working)
                set_add(&spare, seen->node->cpus[i].os);
            else
                text_add_item(&expected, "%s%u%s", i == own.first ? "{" : "",
                              seen->node->cpus[i].os, i + 1 == span_end(own) ? "}" : "");
        }
        count++;
    }

    bool right = !strcmp(places, seen->job->spare ? text_string(&expected) : "cores");
    text_clear(&expected);
    return right &&
           !set_parse(&named, value_in(environment, "LIBBIND_SPARE_CPUS", ""), MAX_CPUS, "",
                      NULL) &&
           set_equal(&named, &spare);
}

/* Reads a list such as "0,2" or "0.1,1.0". A number past the cards is how a task gets none. */
static void read_gpus(struct seen *seen, struct seen_task *task, const char *list)
{
    for (char *end; *list; list = end + (*end == ',')) {
        unsigned long gpu = strtoul(list, &end, 10);

        assert_ptr_not_equal(end, list);
        if (gpu >= seen->node->gpu_count)
            continue;
        assert_int_equal(*end == '.', seen->job->tiles);
        if (*end == '.')
            gpu = 2 * gpu + strtoul(end + 1, &end, 10);
        assert_false(gpu >= seen->gpu_count || task->has_gpu[gpu]);
        task->has_gpu[gpu] = true;
        task->gpus++;
        seen->gpu_users[gpu]++;
    }
}

static const char *read_task(struct seen *seen, const struct libbind_plan *plan, unsigned number)
{
    char **environment = libbind_plan_environment(plan, number, NULL);
    const char *broken = read_mask(seen, plan, number);

    seen->tasks[number].threads = strtoul(value_in(environment, "OMP_NUM_THREADS", ""), NULL, 10);
    read_gpus(seen, &seen->tasks[number], value_in(environment, "ZE_AFFINITY_MASK", ""));
    if (!broken && !has_right_spares(seen, number, environment))
        broken = "spare";
    free(environment);
    return broken;
}

static const char *broken_by_size(const struct seen *seen, unsigned number)
{
    const struct job *job = seen->job;
    const struct seen_task *task = &seen->tasks[number];
    unsigned size = job->sizes[number];

    for (unsigned core = task->extent.first; core < span_end(task->extent); core++) {
        if (seen->owner[core] && seen->owner[core] != number + 1)
            return "together";
    }
    if (task->cpus < job->floor)
        return "floor";
    if (size)
        return task->cores == size + job->spare && task->threads == size ? NULL : "size";
    return task->threads && task->threads + job->spare <= task->cores ? NULL : "threads";
}

/* No core that the step left has a lower load than one that it took. */
static bool has_least_loaded_cores(const struct seen *seen)
{
    unsigned most_taken = 0;
    unsigned least_left = NONE;

    for (unsigned core = 0; core < seen->node->core_count; core++) {
        if (seen->owner[core])
            most_taken = most_of(most_taken, seen->job->core_load[core]);
        else if (seen->job->has_core[core])
            least_left = least_of(least_left, seen->job->core_load[core]);
    }
    return most_taken <= least_left;
}

/* Whether there is any way for the tasks from `task` on to fit the domains' room. */
static bool could_fit(const struct job *job, unsigned task, unsigned *room)
{
    bool fits = task == job->tasks;

    for (unsigned domain = 0; !fits && domain < job->machine.node.domain_count; domain++) {
        unsigned need = job->sizes[task] + job->spare;

        if (room[domain] < need)
            continue;
        room[domain] -= need;
        fits = could_fit(job, task + 1, room);
        room[domain] += need;
    }
    return fits;
}

/* A task spans domains only where the unclaimed cores leave no other way, or to be beside the
 * GPUs that equal tasks have. */
static bool is_local(const struct seen *seen)
{
    const struct core *cores = seen->node->cores;
    unsigned room[MOST_DOMAINS] = {0};
    bool spans = false;
    bool equal_with_gpus = true;

    for (unsigned core = 0; core < seen->node->core_count; core++)
        room[cores[core].domain] += seen->job->has_core[core] && !seen->job->core_load[core];
    for (const struct seen_task *task = seen->tasks; task < seen->tasks + seen->job->tasks; task++)
        spans |= cores[task->extent.first].domain != cores[span_end(task->extent) - 1].domain;
    for (unsigned task = 0; task < seen->job->tasks; task++)
        equal_with_gpus &= seen->tasks[task].gpus && seen->job->sizes[task] == seen->job->sizes[0];
    return !spans || equal_with_gpus || seen->job->tasks > MOST_SEARCHED ||
           !could_fit(seen->job, 0, room);
}

/* Tasks that are alike lie in the order of their numbers. */
static bool is_in_order(const struct seen *seen)
{
    for (unsigned a = 0; a < seen->job->tasks; a++) {
        for (unsigned b = 0; b < a; b++) {
            if (seen->job->sizes[a] == seen->job->sizes[b] &&
                seen->job->gpus[a] == seen->job->gpus[b] &&
                seen->tasks[a].extent.first < seen->tasks[b].extent.first)
                return !seen->job->sizes[0];
        }
    }
    return true;
}

static unsigned gpu_load(const struct job *job, size_t gpu)
{
    return job->tiles ? job->tile_load[gpu] : job->tile_load[2 * gpu] + job->tile_load[2 * gpu + 1];
}

static const char *broken_by_gpu_counts(const struct seen *seen)
{
    const struct job *job = seen->job;
    unsigned wanted = 0;
    unsigned fullest = 0;
    unsigned emptiest = NONE;
    unsigned most_taken = 0;
    unsigned least_left = NONE;

    for (unsigned task = 0; task < job->tasks; task++) {
        if (job->splits_gpus ? !seen->tasks[task].gpus : seen->tasks[task].gpus != job->gpus[task])
            return "gpu=";
        wanted += job->gpus[task];
    }
    for (unsigned gpu = 0; gpu < seen->gpu_count; gpu++) {
        fullest = most_of(fullest, seen->gpu_users[gpu]);
        emptiest = least_of(emptiest, seen->gpu_users[gpu]);
        if (seen->gpu_users[gpu])
            most_taken = most_of(most_taken, gpu_load(job, gpu));
        else
            least_left = least_of(least_left, gpu_load(job, gpu));
    }
    if (job->splits_gpus)
        return emptiest && fullest <= emptiest + 1 ? NULL : "gpu-even";
    if (wanted <= seen->gpu_count && fullest > 1)
        return "GPUs of a task's own while they last";
    return most_taken <= least_left ? NULL : "the least loaded GPUs";
}

static unsigned count_beside(const struct seen *seen, unsigned task, unsigned gpus_of)
{
    unsigned count = 0;

    for (unsigned gpu = 0; gpu < seen->gpu_count; gpu++) {
        struct span near = seen->node->gpus[seen->job->tiles ? gpu / 2 : gpu].slot.cores;
        bool beside = false;

        for (unsigned i = near.first; seen->tasks[gpus_of].has_gpu[gpu] && i < span_end(near); i++)
            beside |= seen->owner[i] == task + 1;
        count += beside;
    }
    return count;
}

static bool no_trade_helps(const struct seen *seen)
{
    for (unsigned a = 0; a < seen->job->tasks; a++) {
        for (unsigned b = 0; b < a; b++) {
            if (seen->tasks[a].gpus == 1 && seen->tasks[b].gpus == 1 &&
                count_beside(seen, a, b) + count_beside(seen, b, a) >
                    count_beside(seen, a, a) + count_beside(seen, b, b))
                return false;
        }
    }
    return true;
}

static bool cores_suffice(const struct job *job)
{
    unsigned cores = 0;
    unsigned need = 0;

    for (unsigned core = 0; core < MOST_CORES; core++)
        cores += job->has_core[core];
    for (unsigned task = 0; task < job->tasks; task++)
        need += most_of(job->sizes[task], 1) + job->spare;
    return need <= cores;
}

const char *broken_job_rule(const struct job *job, const struct libbind_plan *plan)
{
    struct seen seen = {.job = job, .node = &job->machine.node};
    const char *broken = NULL;

    if (!plan || !cores_suffice(job))
        return !plan && !cores_suffice(job) ? NULL : "refused just where the cores are too few";
    seen.gpu_count = seen.node->gpu_count * (job->tiles ? 2 : 1);
    for (unsigned task = 0; !broken && task < job->tasks; task++)
        broken = read_task(&seen, plan, task);
    for (unsigned task = 0; !broken && task < job->tasks; task++)
        broken = broken_by_size(&seen, task);
    if (broken)
        return broken;
    if (job->sizes[0] && !has_least_loaded_cores(&seen))
        return "the least loaded cores";
    if (job->sizes[0] && !is_local(&seen))
        return "local";
    if (!is_in_order(&seen))
        return "order";
    return no_trade_helps(&seen) ? broken_by_gpu_counts(&seen) : "gpu-match";
}
