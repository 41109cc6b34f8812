/* Places tasks beside GPUs, and matches GPUs to placed tasks.
 *
 * Both matchings let each GPU in turn take the first free tasks beside it. As the GPUs come in the
 * order in which their cores end, that seats the most tasks that can be (Glover's rule). */
#include "place/seats.h"

unsigned region_end(const struct seatings *seatings, unsigned first)
{
    struct span near = seatings->list[first].near;
    unsigned end = first + 1;

    while (end < seatings->count && seatings->list[end].near.first == near.first &&
           seatings->list[end].near.count == near.count)
        end++;
    return end;
}

/* Cuts the pool wherever the cores beside a seat begin or end. Where one GPU's cores enclose
 * another's, it cuts at domains too, so that their tasks can be dealt round each other. */
static struct group *push_cells(struct placer *placer, const struct seatings *seatings,
                                unsigned *count)
{
    struct group *cells = placer->stack + placer->stack_used;
    struct set cuts = {0};
    struct span last = {0};
    enum level level = LEVEL_NODE;

    for (const struct seating *at = seatings->list; at < seatings->list + seatings->count; at++) {
        if (!at->seats)
            continue;
        if (span_meets(last, at->near) && last.count != at->near.count)
            level = LEVEL_NUMA;
        last = at->near;
        set_add(&cuts, last.first);
        set_add(&cuts, span_end(last) % placer->core_count);
    }
    *count = 0;
    for (unsigned first = 0, end; first < placer->core_count; first = end) {
        unsigned pieces;

        end = first + 1;
        while (end < placer->core_count && !set_has(&cuts, end))
            end++;
        groups_push(placer, (struct span){first, end - first}, level, &pieces);
        *count += pieces;
    }
    return cells;
}

static bool deal_seats(struct group *cells, unsigned count, struct span near, unsigned seats)
{
    unsigned first = 0;
    unsigned end;

    while (first < count && !span_within(cells[first].cores, near))
        first++;
    for (end = first; end < count && span_within(cells[end].cores, near); end++)
        seats += cells[end].tasks;
    return deal(cells + first, end - first, seats, false);
}

bool place_in_seats(struct placer *placer, const struct seatings *seatings)
{
    unsigned count;
    struct group *cells = push_cells(placer, seatings, &count);
    bool fits = true;

    for (unsigned i = 0; i < count; i++)
        cells[i].room = count_fitting(placer, cells[i].cores);
    for (const struct seating *at = seatings->list; at < seatings->list + seatings->count; at++)
        fits = fits && (!at->seats || deal_seats(cells, count, at->near, at->seats));
    placer->placed = 0;
    for (unsigned i = 0; fits && i < count; i++)
        fits = divide(placer, cells[i].cores, cells[i].tasks);
    groups_pop(placer, count);
    return fits;
}

void match_seats(const struct libbind_plan *plan, const struct seatings *seatings, unsigned *seated,
                 unsigned *left)
{
    unsigned first_free = 0;

    for (unsigned task = 0; task < plan->task_count; task++)
        seated[task] = NONE;
    for (unsigned i = 0; i < seatings->count; i++) {
        left[i] = seatings->list[i].seats;
        for (unsigned task = first_free; left[i] && task < plan->task_count; task++) {
            if (seated[task] == NONE &&
                span_meets(plan->tasks[task].cores, seatings->list[i].reach)) {
                seated[task] = i;
                left[i]--;
            }
            first_free += task == first_free && seated[task] != NONE;
        }
    }
    for (unsigned task = first_free, i = 0; task < plan->task_count; task++) {
        if (seated[task] != NONE)
            continue;
        while (!left[i])
            i++;
        seated[task] = i;
        left[i]--;
    }
}

/* One pass of match_owners(), which hands out at most `budget` GPUs and returns how many. */
struct round {
    unsigned most; /* GPUs a task */
    unsigned budget;
    bool near_only;
};

static unsigned hand_out(const struct libbind_plan *plan, const struct seatings *seatings,
                         struct round round, unsigned *owners, unsigned *held)
{
    unsigned given = 0;

    for (unsigned i = 0; i < seatings->count && given < round.budget; i++) {
        for (unsigned task = 0; owners[i] == NONE && task < plan->task_count; task++) {
            if (held[task] < round.most &&
                (!round.near_only ||
                 span_meets(plan->tasks[task].cores, seatings->list[i].reach))) {
                owners[i] = task;
                held[task]++;
                given++;
            }
        }
    }
    return given;
}

void match_owners(const struct libbind_plan *plan, const struct seatings *seatings, unsigned each,
                  unsigned extra, unsigned *owners, unsigned *held)
{
    for (unsigned i = 0; i < seatings->count; i++)
        owners[i] = NONE;
    for (unsigned task = 0; task < plan->task_count; task++)
        held[task] = 0;
    hand_out(plan, seatings, (struct round){each, NONE, true}, owners, held);
    extra -= hand_out(plan, seatings, (struct round){each + 1, extra, true}, owners, held);
    hand_out(plan, seatings, (struct round){each, NONE, false}, owners, held);
    hand_out(plan, seatings, (struct round){each + 1, extra, false}, owners, held);
}
