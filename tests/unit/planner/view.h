/* What the checks of a plan share. */
#pragma once

#include "plan/plan.h"
#include "random-node.h"

/* The node as the step has it, and the plan's load on it. */
struct view {
    const struct libbind_plan *plan;
    const struct libbind_node *node;
    unsigned tasks;
    unsigned threads[MOST_CORES]; /* the step's CPUs on each core */
    unsigned cores;
    unsigned cpus;
    unsigned domain_size[MOST_DOMAINS];
    unsigned domains;
    unsigned core_load[MOST_CORES];
    unsigned cpu_load[MOST_CPUS];
    unsigned domain_load[MOST_DOMAINS];
    unsigned smallest; /* the cores in the smallest mask */
};

bool is_the_steps(const struct libbind_plan *plan, unsigned cpu);

/* Returns whether every task has CPUs, all of them the step's. */
bool survey(struct view *view, const struct libbind_plan *plan);

/* The most cores that `tasks` tasks can each have among `near`, inside a domain or a cache. */
unsigned best_share(const struct view *view, struct span near, bool in_caches, unsigned tasks);

unsigned owed_share(const struct view *view);

bool reaches(const struct view *view, const struct task *task, struct span cores);

/* gpu-promises.c: returns the promise that a plan under `gpu=split` breaks, or NULL. */
const char *broken_by_gpus(const struct view *view);
