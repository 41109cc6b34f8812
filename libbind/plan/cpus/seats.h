/* The step's GPUs as placement sees them: each has seats for the tasks that are to run beside it.
 */
#pragma once

#include "plan/cpus/placer.h"

struct seating {
    unsigned gpu;      /* the node's; NONE for the seats of tasks that have no GPU */
    struct span local; /* the node's cores beside it */
    struct span near;  /* the pool's; may be empty */
    struct span reach; /* the same as the node's cores, to compare with a task's */
    unsigned seats;
};

/* Sorted by where `near` ends, narrowest first, so that one comes before any that encloses it. */
struct seatings {
    struct seating *list;
    unsigned count;
};

/* seats.c */

/* Returns the end of the run of seatings, from `first`, that are beside the same cores. */
unsigned region_end(const struct seatings *seatings, unsigned first);

/* Places every task again, beside the GPU of one seat. Returns false if they do not fit so, and
 * then the tasks have no places. */
bool place_in_seats(struct placer *placer, const struct seatings *seatings);

/* towards.c */

/* Places every task again, with its size, in the smallest groups that hold them all and as near to
 * one seat as it can be. If they cannot have cores of their own, the tasks have no places. */
int place_towards_seats(struct placer *placer, const struct seatings *seatings,
                        struct libbind_error **error);

/* match.c */

/* Returns how far a placed task is from a seat, for comparing only: 0 if it is beside it. */
unsigned seat_distance(const struct placement *placement, unsigned task,
                       const struct seating *seating);

/* Gives each task one seat, beside it for as many as can be. `seated` gets an index of `seatings`
 * for each task. */
void match_seats(const struct placement *placement, const struct seatings *seatings,
                 unsigned *seated, unsigned *left);

/* Gives each task `each` GPUs of its own and `extra` tasks one more, beside it for as many as can
 * be. `owners` gets a task or NONE for each seating; `held` is room for a count for each task. */
void match_owners(const struct placement *placement, const struct seatings *seatings, unsigned each,
                  unsigned extra, unsigned *owners, unsigned *held);
