/* Places tasks on the cores beside their GPUs. */
#include "plan/cpus/seats.h"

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
