/* One stand-in unit's contexts. The state is in files of the unit's sysfs directory, so that it is
 * the same for every process of the node. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Processes share a context when all of these are equal. */
struct group {
    uint8_t uuid[16];
    uint32_t uid;
    uint32_t id;
    uint32_t size; /* 0 for a context that is not shared */
};

struct slot {
    int context;
    int subcontext;
};

/* Gives the sysfs directory of this node's unit with that number, by which the functions below know
 * it. Both return false, with errno set, if there can be no such path. */
bool unit_directory(char unit[PATH_MAX], int number);
bool unit_path(char path[PATH_MAX], const char *unit, const char *name);

/* The contexts of the port that has the link. Returns -1 for a unit that does not exist. */
int unit_contexts(const char *unit);

/* Returns 0 for a unit with no link. */
int unit_lid(const char *unit);

int unit_open_file(const char *unit, const char *name, int flags);

/* The caller closes the table, which frees the slot that was taken through it. */
int unit_open_table(const char *unit);

/* Whether any process holds the context, other than through this table. */
bool unit_is_busy(int table, int context);

/* Takes a slot as the driver would. Returns 0 or an errno value. */
int unit_assign(const char *unit, int table, const struct group *group, struct slot *slot);

/* Brings the unit's nfreectxts file up to date. Unless told to wait, it gives up and returns false
 * while another process is taking a slot. */
bool unit_count_free(const char *unit, bool wait);

/* Opens memory common to the sharers of a context, empty for each new group. */
int unit_open_shared(const char *unit, int context, int region);

/* Marks a slot as this process's, until the descriptor that is returned is closed. */
int unit_sign_slot(const char *unit, struct slot slot);

/* Returns that process's id, or 0. It may be in a nested namespace. */
pid_t unit_find_signer(const char *unit, struct slot slot);
