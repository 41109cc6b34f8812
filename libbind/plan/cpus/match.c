/* Matches GPUs to tasks that have been placed.
 *
 * Both matchings let each GPU in turn take the first free tasks beside it. As the GPUs come in the
 * order in which their cores end, that seats the most tasks that can be (Glover's rule). What is
 * left over is paired off nearest first. */
#include "plan/cpus/seats.h"

unsigned seat_distance(const struct placement *placement, unsigned task,
                       const struct seating *seating)
{
    struct span cores = placement->tasks[task].cores;

    return span_meets(cores, seating->reach)
               ? 0
               : 1 + node_distance(placement->node, cores, seating->local);
}

static void seat_beside(const struct placement *placement, const struct seatings *seatings,
                        unsigned *seated, unsigned *left)
{
    unsigned first_free = 0;

    for (unsigned i = 0; i < seatings->count; i++) {
        for (unsigned task = first_free; left[i] && task < placement->task_count; task++) {
            if (seated[task] == NONE &&
                span_meets(placement->tasks[task].cores, seatings->list[i].reach)) {
                seated[task] = i;
                left[i]--;
            }
            first_free += task == first_free && seated[task] != NONE;
        }
    }
}

/* The nearest free seat for tasks on some cores. */
struct offer {
    struct span cores;
    unsigned seating;
    unsigned distance;
};

static struct offer nearest_seat(const struct placement *placement, const struct seatings *seatings,
                                 const unsigned *left, unsigned task)
{
    struct offer best = {placement->tasks[task].cores, 0, NONE};

    for (unsigned i = 0; i < seatings->count; i++) {
        unsigned distance = left[i] ? seat_distance(placement, task, &seatings->list[i]) : NONE;

        if (distance < best.distance)
            best = (struct offer){best.cores, i, distance};
    }
    return best;
}

/* Seats the tasks that have a free seat within a distance. Returns the next distance to try. */
static unsigned seat_within(const struct placement *placement, const struct seatings *seatings,
                            unsigned within, unsigned *seated, unsigned *left)
{
    struct offer offer = {0};
    unsigned next = NONE;

    for (unsigned task = 0; task < placement->task_count; task++) {
        struct span cores = placement->tasks[task].cores;

        if (seated[task] != NONE)
            continue;
        if (cores.first != offer.cores.first || cores.count != offer.cores.count ||
            !left[offer.seating])
            offer = nearest_seat(placement, seatings, left, task);
        if (offer.distance <= within) {
            seated[task] = offer.seating;
            left[offer.seating]--;
        } else if (offer.distance < next) {
            next = offer.distance;
        }
    }
    return next;
}

void match_seats(const struct placement *placement, const struct seatings *seatings,
                 unsigned *seated, unsigned *left)
{
    for (unsigned task = 0; task < placement->task_count; task++)
        seated[task] = NONE;
    for (unsigned i = 0; i < seatings->count; i++)
        left[i] = seatings->list[i].seats;
    seat_beside(placement, seatings, seated, left);
    for (unsigned within = 0; within != NONE;)
        within = seat_within(placement, seatings, within, seated, left);
}

/* One pass of match_owners(), which hands out at most `budget` GPUs and returns how many. */
struct round {
    unsigned most; /* GPUs a task */
    unsigned budget;
    unsigned within; /* this distance */
};

static unsigned hand_out(const struct placement *placement, const struct seatings *seatings,
                         struct round round, unsigned *owners, unsigned *held)
{
    unsigned given = 0;

    for (unsigned i = 0; i < seatings->count && given < round.budget; i++) {
        for (unsigned task = 0; owners[i] == NONE && task < placement->task_count; task++) {
            if (held[task] < round.most &&
                seat_distance(placement, task, &seatings->list[i]) <= round.within) {
                owners[i] = task;
                held[task]++;
                given++;
            }
        }
    }
    return given;
}

/* Returns the least distance from a free GPU to a task that has fewer than `most`, or NONE. */
static unsigned least_distance(const struct placement *placement, const struct seatings *seatings,
                               unsigned most, const unsigned *owners, const unsigned *held)
{
    unsigned least = NONE;

    for (unsigned i = 0; i < seatings->count; i++) {
        for (unsigned task = 0; owners[i] == NONE && task < placement->task_count; task++) {
            unsigned distance =
                held[task] < most ? seat_distance(placement, task, &seatings->list[i]) : NONE;

            least = distance < least ? distance : least;
        }
    }
    return least;
}

void match_owners(const struct placement *placement, const struct seatings *seatings, unsigned each,
                  unsigned extra, unsigned *owners, unsigned *held)
{
    for (unsigned i = 0; i < seatings->count; i++)
        owners[i] = NONE;
    for (unsigned task = 0; task < placement->task_count; task++)
        held[task] = 0;
    for (unsigned within = 0; within != NONE;
         within = least_distance(placement, seatings, extra ? each + 1 : each, owners, held)) {
        hand_out(placement, seatings, (struct round){each, NONE, within}, owners, held);
        extra -=
            hand_out(placement, seatings, (struct round){each + 1, extra, within}, owners, held);
    }
}
