/* One job's records, with those of nodes that are alike folded into one. */
#pragma once

#include "job-id.h"

#include <jansson.h>

struct history {
    struct job_id id;
    json_t *folded; /* see fold_node() */
};

/* `context` is the history. */
void history_take(void *context, json_t *record);

/* As JSON, prints the rest of the object that reader_print() began. */
void history_print(const struct history *history, bool json);
