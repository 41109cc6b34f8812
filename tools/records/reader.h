/* Finds the plugin's records in a file of them, or in slurmd's log. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

struct reader {
    /* Called for each record, which has at least a job and a step. */
    void (*take)(void *context, json_t *record);
    void *context;
    size_t records;
    size_t skipped; /* lines that hold no record */
    size_t damaged; /* those of them that begin one */
};

/* Reads `path`, or standard input for "-". Returns an exit status. */
int reader_read(struct reader *reader, const char *path);

/* Prints the counts: as a line, or as the first keys of a JSON object. */
void reader_print(const struct reader *reader, bool json);
