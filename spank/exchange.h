/* What slurmstepd and a step's tasks share, so that one task can plan for all. Slurm settles each
 * task's mask and GPUs only after it has forked them, and so after slurmstepd's last chance to. */
#pragma once

#include "base/set.h"

#include <stddef.h>

struct exchange;

/* What Slurm gave a task. */
struct row {
    struct set mask; /* empty where it is not known */
    struct set gpus;
};

enum outcome {
    OUTCOME_BIND,
    OUTCOME_LEAVE,
    OUTCOME_REFUSE,
    OUTCOME_LOST,    /* the planner died, failed or stood still */
    OUTCOME_PENDING, /* from exchange_wait(): the caller is the planner */
};

/* Makes an exchange for the children forked afterwards. Returns NULL and sets errno if it fails. */
struct exchange *exchange_new(unsigned tasks);

struct row *exchange_row(struct exchange *exchange, unsigned task);

/* Each task calls this once, having filled its row. All but the planner wait for the outcome, and
 * give up after `patience` seconds in which nothing has happened. */
enum outcome exchange_wait(struct exchange *exchange, unsigned task, unsigned patience);

/* For the planner: waits until every task has come or died. Returns false if it gave up. */
bool exchange_gather(struct exchange *exchange, unsigned patience);

/* For the planner: leaves bytes for a task. */
bool exchange_put(struct exchange *exchange, unsigned task, const void *bytes, size_t size);

/* For the planner: wakes the others. Returns the outcome that holds for all. */
enum outcome exchange_settle(struct exchange *exchange, unsigned task, enum outcome outcome);

/* How many bytes the planner has left for a task. */
size_t exchange_size(const struct exchange *exchange, unsigned task);

/* Copies them. Returns false and sets errno if it fails. */
bool exchange_get(const struct exchange *exchange, unsigned task, void *bytes, size_t size);

/* Whether the job would rather fail than run without its policy. slurmstepd sets it, and then the
 * planner, which may have dropped an inherited policy. */
void exchange_set_insists(struct exchange *exchange, bool insists);
bool exchange_insists(const struct exchange *exchange);

/* Returns true to the first caller alone, who then speaks for the node. */
bool exchange_is_first_failure(struct exchange *exchange);

/* Asks slurmstepd to end the step. */
void exchange_ask_end(struct exchange *exchange);

/* For slurmstepd: nobody is to wait for this task any longer. */
void exchange_task_ended(struct exchange *exchange, unsigned task);

bool exchange_wants_end(const struct exchange *exchange);
enum outcome exchange_outcome(const struct exchange *exchange);

void exchange_free(struct exchange *exchange);
