/* Lets the tasks of a step, each in a process of its own, learn a few bytes about one another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct exchange;

/* Makes a row of `row_size` zeros for each task, to be shared with children forked afterwards.
 * Returns NULL for want of memory. */
struct exchange *exchange_new(unsigned tasks, size_t row_size);

unsigned char *exchange_row(struct exchange *exchange, unsigned task);

/* Each task calls this once, having filled its row. Returns whether all did so before any had
 * waited `milliseconds`. Every task gets the same answer, however late it comes. */
bool exchange_wait(struct exchange *exchange, unsigned milliseconds);

void exchange_free(struct exchange *exchange);
