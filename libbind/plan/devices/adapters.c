/* Gives each task its nearest fabric adapters.
 *
 * Nearness is measured once for each *place*: a GPU, or a domain for tasks that have no GPU. A task
 * in several places keeps the nearest adapters of them all. The others share out their place's. */
#include "plan/devices/adapters.h"
#include "base/error.h"
#include "plan/devices/adapter-merits.h"

#include <stdlib.h>

struct place {
    struct span nearest; /* in adapter_plan.list; empty until a task is found here */
    unsigned distance;   /* to those, as node_distance() gives it */
    unsigned tasks;      /* that are here and nowhere else */
    unsigned share;      /* the adapters that each of those takes */
};

struct usage {
    bool picked;     /* for the list being made */
    unsigned wanted; /* by the tasks of one place that have it among their nearest */
    unsigned load;   /* the tasks that were given it */
};

struct chooser {
    const struct inputs *inputs;
    const struct step_gpus *gpus;
    const struct placement *placement;
    struct adapter_plan *adapters;
    struct notes *notes;
    struct set usable;
    struct usage *usage;  /* for each of the node's adapters */
    struct place *places; /* the node's GPUs, then its domains */
    unsigned *place_of;   /* for each task; NONE for one in several */
    size_t length;        /* of adapter_plan.list */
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

static void measure(struct chooser *chooser, struct place *place, const struct slot *from)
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
    place->nearest = store_picked(chooser);
    place->distance = (unsigned)(least >> 32);
}

static struct place *gpu_place(struct chooser *chooser, unsigned gpu)
{
    struct place *place = &chooser->places[gpu];

    if (!place->nearest.count)
        measure(chooser, place, &chooser->inputs->node->gpus[gpu].slot);
    return place;
}

/* `cpu` is an index of placement.cpus. */
static struct place *cpu_place(struct chooser *chooser, unsigned cpu)
{
    const struct libbind_node *node = chooser->inputs->node;
    unsigned core = node->cpus[chooser->placement->cpus[cpu]].core;
    struct place *place = &chooser->places[node->gpu_count + node->cores[core].domain];

    if (!place->nearest.count)
        measure(chooser, place, &(struct slot){.cores = {core, 1}});
    return place;
}

/* A lone task that is left all the GPUs may use any of them, and not just the first. */
static bool follows_gpus(const struct chooser *chooser, const struct task *task)
{
    return task->gpus.count &&
           (chooser->inputs->policy->gpu != GPU_ALL || chooser->inputs->step->keep_gpus ||
            chooser->placement->task_count > 1 || chooser->gpus->count == 1);
}

/* Returns the place of a task's GPU or, if it has none, of its CPU. */
static struct place *task_place(struct chooser *chooser, const struct task *task, unsigned index)
{
    if (follows_gpus(chooser, task))
        return gpu_place(chooser, chooser->placement->gpus[task->gpus.first + index]);
    return cpu_place(chooser, task->own_cpus.first + index);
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
    const struct place *previous = NULL;
    unsigned least = NONE;

    for (unsigned i = 0; i < count; i++) {
        unsigned distance = task_place(chooser, task, i)->distance;
        least = distance < least ? distance : least;
    }
    *nearest = least;
    for (unsigned i = 0; i < count; i++) {
        const struct place *place = task_place(chooser, task, i);

        if (place == previous || (!follows_gpus(chooser, task) && place->distance > least))
            continue;
        for (unsigned j = place->nearest.first; j < span_end(place->nearest); j++)
            chooser->usage[chooser->adapters->list[j]].picked = true;
        previous = place;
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

/* Returns a task's place, or NULL if it is in several. Its last GPU or CPU tells, unless another
 * domain can lie between two parts of one. */
static struct place *only_place(struct chooser *chooser, const struct task *task, unsigned count,
                                bool interleaved)
{
    struct place *place = task_place(chooser, task, 0);

    for (unsigned i = interleaved || count == 1 ? 1 : count - 1; i < count; i++) {
        if (task_place(chooser, task, i) != place)
            return NULL;
    }
    return place;
}

/* Finds each task's place, and serves the tasks that are in several. */
static void locate_tasks(struct chooser *chooser)
{
    bool interleaved = domains_interleave(chooser->inputs->node);
    struct place *place = NULL;
    unsigned distance = 0;

    for (unsigned t = 0; t < chooser->placement->task_count; t++) {
        const struct task *task = &chooser->placement->tasks[t];
        unsigned count = follows_gpus(chooser, task) ? task->gpus.count : task->own_cpus.count;

        if (t && same_span(task[-1].gpus, task->gpus) &&
            same_span(task[-1].own_cpus, task->own_cpus))
            chooser->adapters->of_task[t] = chooser->adapters->of_task[t - 1];
        else if ((place = only_place(chooser, task, count, interleaved)))
            distance = place->distance;
        else
            chooser->adapters->of_task[t] = gather(chooser, task, count, &distance);

        chooser->far_tasks += distance > 0;
        chooser->place_of[t] = place ? (unsigned)(place - chooser->places) : NONE;
        if (place)
            place->tasks++;
    }
}

/* Where tasks are fewer than their nearest adapters, each takes several so that none lies idle. */
static void size_shares(struct chooser *chooser, unsigned places)
{
    const unsigned *adapters = chooser->adapters->list;

    for (struct place *place = chooser->places; place < chooser->places + places; place++) {
        for (unsigned i = place->nearest.first; i < span_end(place->nearest); i++)
            chooser->usage[adapters[i]].wanted += place->tasks;
    }
    for (struct place *place = chooser->places; place < chooser->places + places; place++) {
        unsigned rivals = 1;

        for (unsigned i = place->nearest.first; i < span_end(place->nearest); i++) {
            unsigned wanted = chooser->usage[adapters[i]].wanted;
            rivals = wanted > rivals ? wanted : rivals;
        }
        place->share = place->nearest.count > rivals ? place->nearest.count / rivals : 1;
    }
}

static unsigned take_least_loaded(struct chooser *chooser, struct span among)
{
    unsigned least = NONE;
    unsigned best = 0;

    for (unsigned i = among.first; i < span_end(among); i++) {
        unsigned adapter = chooser->adapters->list[i];

        if (chooser->usage[adapter].load < least && !chooser->usage[adapter].picked) {
            least = chooser->usage[adapter].load;
            best = adapter;
        }
    }
    chooser->usage[best].load++;
    return best;
}

static struct span take_share(struct chooser *chooser, const struct place *place)
{
    if (place->share == 1)
        return (struct span){take_least_loaded(chooser, place->nearest), 1};
    for (unsigned i = 0; i < place->share; i++)
        chooser->usage[take_least_loaded(chooser, place->nearest)].picked = true;
    return store_picked(chooser);
}

/* Serves the tasks that have the least choice first, so that the others can even out the loads. */
static void share_out(struct chooser *chooser)
{

    for (unsigned choice = 1, next; choice != NONE; choice = next) {
        next = NONE;
        for (unsigned t = 0; t < chooser->placement->task_count; t++) {
            if (chooser->place_of[t] == NONE)
                continue;

            const struct place *place = &chooser->places[chooser->place_of[t]];
            if (place->nearest.count == choice)
                chooser->adapters->of_task[t] = take_share(chooser, place);
            else if (place->nearest.count > choice && place->nearest.count < next)
                next = place->nearest.count;
        }
    }
}

static void explain(const struct chooser *chooser)
{
    unsigned usable = set_count(&chooser->usable);
    const char *origin = follows_gpus(chooser, &chooser->placement->tasks[0]) ? "GPU" : "cores";

    if (usable > 1)
        note_reason(
            chooser->notes, "adapters",
            "of %u adapters each task has the nearest to its %s, shared evenly among equals",
            usable, origin);
    if (chooser->far_tasks)
        note_reason(chooser->notes, "adapters", "%u task%s no adapter beside %s %s",
                    chooser->far_tasks, chooser->far_tasks == 1 ? " has" : "s have",
                    chooser->far_tasks == 1 ? "its" : "their", origin);
}

static void choose(struct chooser *chooser, unsigned places)
{

    adapters_usable(chooser->inputs->node, chooser->notes, &chooser->usable);
    for (unsigned i = 0; i < chooser->inputs->node->adapter_count; i++)
        chooser->adapters->list[i] = i;
    if (!set_count(&chooser->usable))
        return;
    locate_tasks(chooser);
    size_shares(chooser, places);
    share_out(chooser);
    explain(chooser);
}

int adapters_choose(const struct inputs *inputs, const struct step_gpus *gpus,
                    const struct placement *placement, struct adapter_plan *adapters,
                    struct notes *notes, struct libbind_error **error)
{
    const struct libbind_node *node = inputs->node;
    const struct libbind_policy *policy = inputs->policy;
    unsigned places = node->gpu_count + node->domain_count;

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
        .places = calloc(places, sizeof(struct place)),
        .place_of = malloc(placement->task_count * sizeof(unsigned)),
        .length = node->adapter_count,
        .capacity = 4 * (size_t)node->adapter_count,
    };
    adapters->list = malloc(chooser.capacity * sizeof(unsigned));
    chooser.failed = !chooser.usage || !chooser.places || !chooser.place_of || !adapters->list;
    if (!chooser.failed)
        choose(&chooser, places);
    free(chooser.usage);
    free(chooser.places);
    free(chooser.place_of);
    return chooser.failed ? fail_memory(error) : 0;
}

void adapter_plan_clear(struct adapter_plan *adapters)
{
    free(adapters->list);
    free(adapters->of_task);
}
