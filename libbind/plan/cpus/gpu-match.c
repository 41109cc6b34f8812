/* Matches GPUs to tasks that have been placed.
 *
 * Both matchings let each GPU in turn take the first free tasks beside it. As the GPUs come in the
 * order in which their cores end, that brings the most tasks beside a GPU (Glover's rule). What is
 * left over is paired off nearest first. */
#include "plan/cpus/gpu-placer.h"

#include <string.h>

unsigned gpu_distance(const struct gpu_placer *gpus, struct span cores, unsigned gpu)
{
    return span_meets(cores, gpus->list[gpu].reach)
               ? 0
               : 1 + node_distance(gpus->placer->node, cores, gpus->list[gpu].local);
}

/* Returns whether that matched every task. */
static bool fill_quotas_beside(const struct gpu_placer *gpus)
{
    unsigned *gpu_of = gpus->per_task;
    unsigned tasks = gpus->tasks;
    unsigned first_free = 0;

    for (unsigned i = 0; i < gpus->count; i++) {
        struct span reach = gpus->list[i].reach;
        unsigned left = gpus->list[i].quota;

        for (unsigned task = first_free; left && task < tasks; task++) {
            if (gpu_of[task] == NONE && span_meets(taker(gpus, task)->cores, reach)) {
                gpu_of[task] = i;
                left--;
            }
        }
        gpus->per_gpu[i] = left;
        while (first_free < tasks && gpu_of[first_free] != NONE)
            first_free++;
    }
    return first_free == tasks;
}

/* The nearest GPU with some quota left, for tasks on some cores. */
struct offer {
    struct span cores;
    unsigned gpu;
    unsigned distance;
};

static struct offer nearest_offer(const struct gpu_placer *gpus, struct span cores)
{
    struct offer best = {cores, 0, NONE};

    for (unsigned i = 0; i < gpus->count; i++) {
        unsigned distance = gpus->per_gpu[i] ? gpu_distance(gpus, cores, i) : NONE;

        if (distance < best.distance)
            best = (struct offer){cores, i, distance};
    }
    return best;
}

/* Matches the tasks that have an offer within a distance. Returns the next distance to try. */
static unsigned fill_quotas_within(const struct gpu_placer *gpus, unsigned within)
{
    struct offer offer = {0};
    unsigned next = NONE;

    for (unsigned task = 0; task < gpus->tasks; task++) {
        if (gpus->per_task[task] != NONE)
            continue;

        struct span cores = taker(gpus, task)->cores;
        if (cores.first != offer.cores.first || cores.count != offer.cores.count ||
            !gpus->per_gpu[offer.gpu])
            offer = nearest_offer(gpus, cores);
        if (offer.distance <= within) {
            gpus->per_task[task] = offer.gpu;
            gpus->per_gpu[offer.gpu]--;
        } else {
            next = least_of(next, offer.distance);
        }
    }
    return next;
}

uint64_t quota_distance(const struct gpu_placer *gpus)
{
    uint64_t sum = 0;

    for (unsigned task = 0; task < gpus->tasks; task++)
        sum += gpu_distance(gpus, taker(gpus, task)->cores, gpus->per_task[task]);
    return sum;
}

/* Gives each task a part of one GPU's quota. */
static uint64_t match_quotas(const struct gpu_placer *gpus)
{
    memset(gpus->per_task, 0xff, gpus->tasks * sizeof *gpus->per_task); /* NONE */
    if (fill_quotas_beside(gpus))
        return 0;
    for (unsigned within = 0; within != NONE;)
        within = fill_quotas_within(gpus, within);
    return quota_distance(gpus);
}

/* Hands out GPUs within a distance, `most` a task, and counts them off `*left`. Returns the next
 * distance to try. */
static unsigned hand_out(const struct gpu_placer *gpus, unsigned most, unsigned *left,
                         unsigned within)
{
    unsigned next = NONE;

    for (unsigned i = 0; *left && i < gpus->count; i++) {
        for (unsigned task = 0; gpus->per_gpu[i] == NONE && task < gpus->tasks; task++) {
            if (gpus->per_task[task] >= most)
                continue;

            unsigned distance = gpu_distance(gpus, taker(gpus, task)->cores, i);
            if (distance <= within) {
                gpus->per_gpu[i] = task;
                gpus->per_task[task]++;
                --*left;
            } else {
                next = least_of(next, distance);
            }
        }
    }
    return next;
}

/* Gives each task `each` GPUs of its own, and `extra` tasks one more. */
static uint64_t match_owners(const struct gpu_placer *gpus)
{
    unsigned owed = gpus->tasks * gpus->each;
    unsigned extra = gpus->extra;
    uint64_t sum = 0;

    for (unsigned i = 0; i < gpus->count; i++)
        gpus->per_gpu[i] = NONE;
    for (unsigned task = 0; task < gpus->tasks; task++)
        gpus->per_task[task] = 0;
    for (unsigned within = 0; within != NONE;) {
        unsigned next = hand_out(gpus, gpus->each, &owed, within);

        within = least_of(next, hand_out(gpus, gpus->each + 1, &extra, within));
    }
    for (unsigned i = 0; i < gpus->count; i++) {
        if (gpus->per_gpu[i] != NONE)
            sum += gpu_distance(gpus, taker(gpus, gpus->per_gpu[i])->cores, i);
    }
    return sum;
}

uint64_t match_gpus(const struct gpu_placer *gpus)
{
    return gpus->holding == HOLD_OWN ? match_owners(gpus) : match_quotas(gpus);
}
