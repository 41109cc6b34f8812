/* Gives each task its nearest fabric adapters.
 *
 * Nearness is measured once from each *origin*: a GPU, or a domain for tasks that have no GPU. A
 * task with several origins keeps the nearest adapters of them all. The others share out their
 * origin's: with four adapters in a domain, two tasks there get two each, and five tasks get one
 * each. */
#include "plan/devices/adapters.h"
#include "base/error.h"
#include "plan/devices/adapter-merits.h"

#include <stdlib.h>
#include <string.h>

struct origin {
    struct span nearest; /* in adapter_plan.list; empty until a task has this origin */
    unsigned distance;   /* to those, as node_distance() gives it */
    unsigned tasks;      /* that have this origin and no other */
    unsigned share;      /* the adapters that each of those takes */
};

struct usage {
    bool picked;     /* for the list being made */
    unsigned wanted; /* by the tasks of one origin that have it among their nearest */
    unsigned load;   /* the tasks that were given it */
};

struct chooser {
    const struct inputs *inputs;
    const struct step_gpus *gpus;
    const struct placement *placement;
    struct adapter_plan *adapters;
    struct notes *notes;
    struct set usable;
    struct usage *usage;    /* for each of the node's adapters */
    struct origin *origins; /* the node's GPUs, then its domains */
    unsigned *origin_of;    /* for each task; NONE for one that has several */
    size_t length;          /* of adapter_plan.list */
    size_t capacity;
    unsigned far_tasks;
    bool failed;
};

/* Returns the picked adapters as a span of adapter_plan.list, and unpicks them. */
static struct span store_picked(struct chooser *chooser)
{
    unsigned adapters = chooser->inputs->node->adapter_count;
    struct span list = {(unsigned)chooser->length, 0};

    if (chooser->length + adapters > chooser->capacity) {
        unsigned *grown =
            reallocarray(chooser->adapters->list, 2 * chooser->capacity, sizeof(*grown));
        if (!grown) {
            for (unsigned i = 0; i < adapters; i++)
                chooser->usage[i].picked = false;
            chooser->failed = true;
            return (struct span){0, 1};
        }
        chooser->adapters->list = grown;
        chooser->capacity *= 2;
    }
    unsigned *entries = chooser->adapters->list + list.first;
    for (unsigned i = 0; i < adapters; i++) {
        if (chooser->usage[i].picked)
            entries[list.count++] = i;
        chooser->usage[i].picked = false;
    }
    if (list.count && entries[list.count - 1] - entries[0] == list.count - 1)
        return (struct span){entries[0], list.count};
    chooser->length += list.count;
    return list;
}

static void measure(struct chooser *chooser, struct origin *origin, const struct slot *from)
{
    const struct libbind_node *node = chooser->inputs->node;
    uint64_t least = UINT64_MAX;
    unsigned first = 0;

    for (unsigned i = 0; i < node->adapter_count; i++) {
        if (!set_has(&chooser->usable, i))
            continue;
        uint64_t found = adapter_remoteness(node, from, &node->adapters[i].slot);
        if (found < least) {
            least = found;
            while (first < i)
                chooser->usage[first++].picked = false;
        }
        chooser->usage[i].picked = found == least;
    }
    origin->nearest = store_picked(chooser);
    origin->distance = (unsigned)(least >> 32);
}

static struct origin *gpu_origin(struct chooser *chooser, unsigned gpu)
{
    struct origin *origin = &chooser->origins[gpu];

    if (!origin->nearest.count)
        measure(chooser, origin, &chooser->inputs->node->gpus[gpu].slot);
    return origin;
}

/* `cpu` is an index of placement.cpus. */
static struct origin *cpu_origin(struct chooser *chooser, unsigned cpu)
{
    const struct libbind_node *node = chooser->inputs->node;
    unsigned core = node->cpus[chooser->placement->cpus[cpu]].core;
    struct origin *origin = &chooser->origins[node->gpu_count + node->cores[core].domain];

    if (!origin->nearest.count)
        measure(chooser, origin, &(struct slot){.cores = {core, 1}});
    return origin;
}

/* A lone task that is left all the GPUs may use any of them, and not just the first. */
static bool follows_gpus(const struct chooser *chooser, const struct task *task)
{
    return task->gpus.count && !chooser->gpus->cards_unknown &&
           (chooser->inputs->policy->gpu != GPU_ALL || chooser->inputs->step->keep_gpus ||
            chooser->placement->task_count > 1 || chooser->gpus->count == 1);
}

/* Returns the origin of a task's GPU or, if it has none, of its CPU. */
static struct origin *task_origin(struct chooser *chooser, const struct task *task, unsigned index)
{
    if (follows_gpus(chooser, task))
        return gpu_origin(chooser, chooser->placement->gpus[task->gpus.first + index]);
    return cpu_origin(chooser, task->own_cpus.first + index);
}

static bool same_span(struct span a, struct span b)
{
    return a.first == b.first && a.count == b.count;
}

/* Returns the nearest adapters of each of a task's GPUs, or of those of its domains that are
 * nearest to any, and stores the least distance. */
static struct span gather(struct chooser *chooser, const struct task *task, unsigned count,
                          unsigned *nearest)
{
    const struct origin *previous = NULL;
    unsigned least = NONE;

    for (unsigned i = 0; i < count; i++)
        least = least_of(least, task_origin(chooser, task, i)->distance);
    *nearest = least;
    for (unsigned i = 0; i < count; i++) {
        const struct origin *origin = task_origin(chooser, task, i);

        if (origin == previous || (!follows_gpus(chooser, task) && origin->distance > least))
            continue;
        for (unsigned j = origin->nearest.first; j < span_end(origin->nearest); j++)
            chooser->usage[chooser->adapters->list[j]].picked = true;
        previous = origin;
    }
    return store_picked(chooser);
}

static bool domains_interleave(const struct libbind_node *node)
{
    for (unsigned core = 1; core < node->core_count; core++) {
        if (node->cores[core].domain < node->cores[core - 1].domain)
            return true;
    }
    return false;
}

/* Returns a task's origin, or NULL if it has several. Its last GPU or CPU tells, unless another
 * domain can lie between two parts of one. */
static struct origin *only_origin(struct chooser *chooser, const struct task *task, unsigned count,
                                  bool interleaved)
{
    struct origin *origin = task_origin(chooser, task, 0);

    for (unsigned i = interleaved || count == 1 ? 1 : count - 1; i < count; i++) {
        if (task_origin(chooser, task, i) != origin)
            return NULL;
    }
    return origin;
}

/* Finds each task's origin, and serves the tasks that have several. */
static void locate_tasks(struct chooser *chooser)
{
    bool interleaved = domains_interleave(chooser->inputs->node);
    struct origin *origin = NULL;
    unsigned distance = 0;

    for (unsigned t = 0; t < chooser->placement->task_count; t++) {
        const struct task *task = &chooser->placement->tasks[t];
        unsigned count = follows_gpus(chooser, task) ? task->gpus.count : task->own_cpus.count;

        if (t && same_span(task[-1].gpus, task->gpus) &&
            same_span(task[-1].own_cpus, task->own_cpus))
            chooser->adapters->of_task[t] = chooser->adapters->of_task[t - 1];
        else if ((origin = only_origin(chooser, task, count, interleaved)))
            distance = origin->distance;
        else
            chooser->adapters->of_task[t] = gather(chooser, task, count, &distance);

        chooser->far_tasks += distance > 0;
        chooser->origin_of[t] = origin ? (unsigned)(origin - chooser->origins) : NONE;
        if (origin)
            origin->tasks++;
    }
}

/* Where tasks are fewer than their nearest adapters, each takes several so that none lies idle. */
static void size_shares(struct chooser *chooser, unsigned origins)
{
    const unsigned *adapters = chooser->adapters->list;

    for (struct origin *origin = chooser->origins; origin < chooser->origins + origins; origin++) {
        for (unsigned i = origin->nearest.first; i < span_end(origin->nearest); i++)
            chooser->usage[adapters[i]].wanted += origin->tasks;
    }
    for (struct origin *origin = chooser->origins; origin < chooser->origins + origins; origin++) {
        unsigned rivals = 1;

        for (unsigned i = origin->nearest.first; i < span_end(origin->nearest); i++)
            rivals = most_of(rivals, chooser->usage[adapters[i]].wanted);
        origin->share = origin->nearest.count > rivals ? origin->nearest.count / rivals : 1;
    }
}

/* Returns NONE if all are picked already. */
static unsigned take_least_loaded(struct chooser *chooser, struct span among)
{
    unsigned least = NONE;
    unsigned best = NONE;

    for (unsigned i = among.first; i < span_end(among); i++) {
        unsigned adapter = chooser->adapters->list[i];

        if (chooser->usage[adapter].load < least && !chooser->usage[adapter].picked) {
            least = chooser->usage[adapter].load;
            best = adapter;
        }
    }
    if (best != NONE)
        chooser->usage[best].load++;
    return best;
}

static struct span take_share(struct chooser *chooser, const struct origin *origin)
{
    if (origin->share == 1)
        return (struct span){take_least_loaded(chooser, origin->nearest), 1};
    for (unsigned i = 0; i < origin->share; i++)
        chooser->usage[take_least_loaded(chooser, origin->nearest)].picked = true;
    return store_picked(chooser);
}

/* Serves the tasks that have the least choice first, so that the others can even out the loads. */
static void share_out(struct chooser *chooser)
{
    for (unsigned choice = 1, next; choice != NONE; choice = next) {
        next = NONE;
        for (unsigned t = 0; t < chooser->placement->task_count; t++) {
            if (chooser->origin_of[t] == NONE)
                continue;

            const struct origin *origin = &chooser->origins[chooser->origin_of[t]];
            if (origin->nearest.count == choice)
                chooser->adapters->of_task[t] = take_share(chooser, origin);
            else if (origin->nearest.count > choice && origin->nearest.count < next)
                next = origin->nearest.count;
        }
    }
}

/* Returns the first in a task's list of GPUs that is beside its cores, or else 0. */
static unsigned first_near_gpu(const struct chooser *chooser, const struct task *task)
{
    const unsigned *gpus = chooser->placement->gpus + task->gpus.first;

    for (unsigned i = 0; i < task->gpus.count; i++) {
        if (span_meets(task->cores, chooser->inputs->node->gpus[gpus[i]].slot.cores))
            return i;
    }
    return 0;
}

/* Takes some of the adapters beside a task's GPUs, asking GPUs that are evenly spaced in its list:
 * for two adapters and four GPUs, GPUs 0 and 2. If those run out, it asks their neighbours. */
static struct span take_some(struct chooser *chooser, const struct task *task, unsigned wanted)
{
    unsigned gpus = task->gpus.count;
    unsigned first = first_near_gpu(chooser, task);

    for (unsigned turn = 0, taken = 0; taken < wanted; turn++) {
        unsigned gpu = (first + turn % wanted * gpus / wanted + turn / wanted) % gpus;
        unsigned adapter = take_least_loaded(chooser, task_origin(chooser, task, gpu)->nearest);

        if (adapter != NONE) {
            chooser->usage[adapter].picked = true;
            taken++;
        }
    }
    return store_picked(chooser);
}

/* A collective runs at the pace of its slowest rank, so a task gains nothing from more adapters
 * than others with as many GPUs have. Each such task is cut to the fewest that any has. */
static void even_out(struct chooser *chooser)
{
    const struct task *tasks = chooser->placement->tasks;
    struct span *lists = chooser->adapters->of_task;
    unsigned fewest[MAX_GPUS + 1]; /* by a task's count of GPUs; NONE for tasks that have none */

    memset(fewest, 0xff, sizeof fewest);
    for (unsigned t = 0; t < chooser->placement->task_count; t++) {
        if (follows_gpus(chooser, &tasks[t]))
            fewest[tasks[t].gpus.count] = least_of(fewest[tasks[t].gpus.count], lists[t].count);
    }
    for (unsigned i = 0; i < chooser->inputs->node->adapter_count; i++)
        chooser->usage[i].load = 0;
    for (unsigned t = 0; t < chooser->placement->task_count; t++) {
        for (unsigned i = lists[t].first; i < span_end(lists[t]); i++)
            chooser->usage[chooser->adapters->list[i]].load +=
                lists[t].count <= fewest[tasks[t].gpus.count];
    }
    for (unsigned t = 0; t < chooser->placement->task_count; t++) {
        if (lists[t].count > fewest[tasks[t].gpus.count])
            lists[t] = take_some(chooser, &tasks[t], fewest[tasks[t].gpus.count]);
    }
}

static void explain(const struct chooser *chooser)
{
    unsigned usable = set_count(&chooser->usable);
    const char *from = follows_gpus(chooser, &chooser->placement->tasks[0]) ? "GPU" : "cores";

    if (usable > 1)
        note_reason(
            chooser->notes, "adapters",
            "of %u adapters each task has the nearest to its %s, shared evenly among equals",
            usable, from);
    if (chooser->far_tasks)
        note_reason(chooser->notes, "adapters", "%u task%s no adapter beside %s %s",
                    chooser->far_tasks, chooser->far_tasks == 1 ? " has" : "s have",
                    chooser->far_tasks == 1 ? "its" : "their", from);
}

static void choose(struct chooser *chooser, unsigned origins)
{
    adapters_usable(chooser->inputs->node, chooser->notes, &chooser->usable);
    for (unsigned i = 0; i < chooser->inputs->node->adapter_count; i++)
        chooser->adapters->list[i] = i;
    if (!set_count(&chooser->usable))
        return;
    locate_tasks(chooser);
    size_shares(chooser, origins);
    share_out(chooser);
    if (chooser->inputs->policy->nic == NIC_PIN && !chooser->failed)
        even_out(chooser);
    explain(chooser);
}

int adapters_choose(const struct inputs *inputs, const struct step_gpus *gpus,
                    const struct placement *placement, struct adapter_plan *adapters,
                    struct notes *notes, struct libbind_error **error)
{
    const struct libbind_node *node = inputs->node;
    const struct libbind_policy *policy = inputs->policy;
    unsigned origins = node->gpu_count + node->domain_count;

    adapters->of_task = calloc(placement->task_count, sizeof *adapters->of_task);
    if (!adapters->of_task)
        return fail_memory(error);
    if (policy->layout == LAYOUT_OFF)
        return 0;
    if (policy->nic == NIC_PIN && adapters_active(node) < 2)
        note_reason(notes, "adapters", "nic=pin names no adapter: %s is active",
                    adapters_active(node) ? "only one" : "none");
    if (!node->adapter_count || policy->nic == NIC_OFF)
        return 0;

    struct chooser chooser = {
        .inputs = inputs,
        .gpus = gpus,
        .placement = placement,
        .adapters = adapters,
        .notes = notes,
        .usage = calloc(node->adapter_count, sizeof(struct usage)),
        .origins = calloc(origins, sizeof(struct origin)),
        .origin_of = malloc(placement->task_count * sizeof(unsigned)),
        .length = node->adapter_count,
        .capacity = 4 * (size_t)node->adapter_count,
    };
    adapters->list = malloc(chooser.capacity * sizeof(unsigned));
    chooser.failed = !chooser.usage || !chooser.origins || !chooser.origin_of || !adapters->list;
    if (!chooser.failed)
        choose(&chooser, origins);
    free(chooser.usage);
    free(chooser.origins);
    free(chooser.origin_of);
    return chooser.failed ? fail_memory(error) : 0;
}

void adapter_plan_clear(struct adapter_plan *adapters)
{
    free(adapters->list);
    free(adapters->of_task);
}
