/* Finds the tasks on each CPU and device, in linear time however far the tasks' spans overlap. */
#include "output/svg.h"

#include <stdlib.h>

/* An entry of one of the plan's arrays of indexes. */
struct entry {
    unsigned starts; /* the spans that start here */
    unsigned ends;   /* the spans that end before here */
    unsigned skip;   /* how many entries from here on are known to have no seat left */
};

/* Returns a task's CPUs for BOX_CORE, or its devices of another kind. */
static struct span span_of(const struct libbind_plan *plan, enum box_kind kind, unsigned task)
{
    if (kind == BOX_CORE)
        return plan->placement.tasks[task].own_cpus;
    return kind == BOX_GPU ? plan->placement.tasks[task].gpus : plan->adapters.of_task[task];
}

static unsigned next_open(struct entry *entries, unsigned at)
{
    while (entries[at].skip) {
        entries[at].skip += entries[at + entries[at].skip].skip;
        at += entries[at].skip;
    }
    return at;
}

static bool seat(const struct libbind_plan *plan, enum box_kind kind, const unsigned *indexes,
                 struct seats *all)
{
    unsigned length = 0;

    for (unsigned t = 0; t < plan->placement.task_count; t++)
        length = most_of(length, span_end(span_of(plan, kind, t)));
    struct entry *entries = calloc((size_t)length + 1, sizeof(*entries));
    if (!entries)
        return false;

    for (unsigned t = 0; t < plan->placement.task_count; t++) {
        struct span span = span_of(plan, kind, t);

        entries[span.first].starts++;
        entries[span_end(span)].ends++;
        for (unsigned i = span.first; (i = next_open(entries, i)) < span_end(span); i++) {
            struct seats *seats = &all[indexes[i]];

            if (seats->filled < MAX_SEATS)
                seats->tasks[seats->filled++] = t;
            else
                entries[i].skip = 1;
        }
    }
    for (unsigned i = 0, open = 0; i < length; i++) {
        open += entries[i].starts - entries[i].ends;
        if (open)
            all[indexes[i]].count += open;
    }
    free(entries);
    return true;
}

static void size_seats(struct picture *picture)
{
    const struct libbind_plan *plan = picture->plan;

    picture->cpu_seats = 1;
    for (unsigned cpu = 0; cpu < plan->node->cpu_count; cpu++)
        picture->cpu_seats = most_of(picture->cpu_seats, picture->cpus[cpu].filled);
    /* Room for three digits and a plus sign, or more where the numbers are longer. */
    picture->seat_width = 4 * LETTER_WIDTH;
    for (unsigned rest = plan->placement.task_count / 1000; rest; rest /= 10)
        picture->seat_width += LETTER_WIDTH;
}

bool svg_seat_tasks(struct picture *picture)
{
    const struct libbind_plan *plan = picture->plan;
    const struct libbind_node *node = plan->node;

    picture->cpus = calloc((size_t)node->cpu_count + node->gpu_count + node->adapter_count,
                           sizeof(struct seats));
    if (!picture->cpus)
        return false;
    picture->gpus = picture->cpus + node->cpu_count;
    picture->adapters = picture->gpus + node->gpu_count;
    if (!seat(plan, BOX_CORE, plan->placement.cpus, picture->cpus) ||
        !seat(plan, BOX_GPU, plan->placement.gpus, picture->gpus) ||
        !seat(plan, BOX_ADAPTER, plan->adapters.list, picture->adapters))
        return false;
    size_seats(picture);
    return true;
}
