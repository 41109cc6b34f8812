/* A ledger's directory. Each step has an entry there: a few files whose names end in one id.
 *
 * Functions that take no `error` set errno when they fail. */
#pragma once

#include "claims/claims.h"

#include <limits.h>

#define CONTEXTS_FILE "ledger-" /* the claim in format 1, which is all that release 0.1 reads */
#define LISTS_FILE "claim-"     /* the claim's typed lines */
#define HOLDERS_FILE "holders-" /* the tasks of a joined launch */
#define SNAPSHOT_FILE "found-"  /* what the first of them found */
#define JOINED_ID "launch-"     /* how the id of a joined launch begins */

enum {
    ENTRY_MODE = 0644,
};

struct file_name {
    char text[NAME_MAX + sizeof HOLDERS_FILE];
};

struct file_name entry_file(const char *kind, const char *id);

/* Opens a file to read and write, and creates it if need be. */
int entry_create_file(int directory, const char *kind, const char *id);

/* Adds a file of at most `limit` bytes to `text`. Of a longer one it adds more than that. */
int entry_read_file(int directory, const char *kind, const char *id, size_t limit,
                    struct text *text);

void entry_remove(int directory, const char *id);

/* Removes the entries of the steps that have ended. */
void entries_sweep(int directory);

/* Adds the claims of the steps that are running, but for the entry `own_id`, which may be "", and
 * any that encloses `step`, which may be NULL. It leaves out a claim that cannot be read, and
 * reports the first such in `fault`. */
void entries_read(int directory, const char *path, const char *own_id,
                  const struct libbind_step *step, struct libbind_claims *claims,
                  struct libbind_error **fault);

/* Where a fault goes, if only the first is to be kept. */
static inline struct libbind_error **first_fault(struct libbind_error **fault)
{
    return *fault ? NULL : fault;
}
