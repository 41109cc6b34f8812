/* Places tasks of a given size as near to their GPUs as they can come, where they do not all fit
 * on the cores beside them. */
#include "base/error.h"
#include "plan/cpus/seats.h"

#include <stdlib.h>

/* Returns how far a group is from a seat: 0 if it has cores beside it. */
static unsigned group_distance(const struct placer *placer, const struct group *group,
                               const struct seating *seating)
{
    unsigned first = placer->cores[group->cores.first].core;
    unsigned last = placer->cores[span_end(group->cores) - 1].core;

    if (span_meets(group->cores, seating->near))
        return 0;
    return 1 + node_distance(placer->placement->node, (struct span){first, last - first + 1},
                             seating->local);
}

/* Adds a task to the nearest group that has room, and returns the core at which it would open. With
 * `beside` only a group beside the seat will do, and NONE says that none has room. */
static unsigned enter_group(const struct placer *placer, struct group *groups, unsigned count,
                            const struct seating *seating, bool beside)
{
    struct group *best = NULL;
    unsigned least = beside ? 1 : NONE;

    for (struct group *group = groups; group < groups + count; group++) {
        unsigned distance =
            group->tasks < group->room ? group_distance(placer, group, seating) : NONE;

        if (distance < least || (best && distance == least && group->tasks < best->tasks)) {
            best = group;
            least = distance;
        }
    }
    if (!best)
        return NONE;
    best->tasks++;
    return span_holds(best->cores, seating->near.first) ? seating->near.first : best->cores.first;
}

/* Fills `starts`, in ascending order. Tasks that can be beside their GPUs choose first. */
static void choose_starts(const struct placer *placer, const struct seatings *seatings,
                          struct group *groups, unsigned count, unsigned *starts)
{
    for (unsigned task = 0; task < placer->placement->task_count; task++)
        starts[task] = NONE;
    for (unsigned pass = 0; pass < 2; pass++) {
        unsigned *start = starts;

        for (unsigned i = 0; i < seatings->count; i++) {
            for (unsigned seat = 0; seat < seatings->list[i].seats; seat++, start++) {
                if (*start == NONE)
                    *start = enter_group(placer, groups, count, &seatings->list[i], pass == 0);
            }
        }
    }
    sort_numbers(starts, placer->placement->task_count);
}

static bool holds_a_task(const struct placer *placer, unsigned first, unsigned end)
{
    struct span cores = {first, end - first};

    return (placer->size.in_cpus ? cpus_of(placer, cores).count : cores.count) >= placer->size.need;
}

/* Places a group's tasks, each as close to its start as the others and the group's end allow. */
static void slide(struct placer *placer, const struct group *group, unsigned *starts)
{
    for (unsigned task = group->tasks, end = span_end(group->cores); task-- > 0;) {
        unsigned latest = end - 1;

        while (!holds_a_task(placer, latest, end))
            latest--;
        starts[task] = latest < starts[task] ? latest : starts[task];
        end = latest;
    }
    for (unsigned task = 0, end = group->cores.first; task < group->tasks; task++) {
        unsigned first = starts[task] > end ? starts[task] : end;

        end = first + 1;
        while (!holds_a_task(placer, first, end))
            end++;

        struct span cpus = cpus_of(placer, (struct span){first, end - first});
        place_next(placer,
                   (struct span){cpus.first, placer->size.exact ? placer->size.need : cpus.count});
    }
}

int place_towards_seats(struct placer *placer, const struct seatings *seatings,
                        struct libbind_error **error)
{
    unsigned *starts = calloc(placer->placement->task_count, sizeof *starts);

    if (!starts)
        return fail_memory(error);
    placer->placed = 0;
    for (enum level level = LEVEL_NUMA; !placer->placed && level <= LEVEL_NODE; level++) {
        unsigned count;
        unsigned room = 0;
        struct group *groups = groups_push(placer, whole_pool(placer), level, &count);

        for (unsigned i = 0; i < count; i++) {
            groups[i].room = count_fitting(placer, groups[i].cores);
            room += groups[i].room;
        }
        if (room >= placer->placement->task_count)
            choose_starts(placer, seatings, groups, count, starts);
        for (unsigned i = 0; i < count; i++)
            slide(placer, &groups[i], starts + placer->placed);
        groups_pop(placer, count);
    }
    free(starts);
    return 0;
}
