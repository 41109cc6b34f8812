/* One stand-in unit's contexts. The state is in files of the unit's sysfs directory, so that it is
 * the same for every process of the node. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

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

/* Gives the path of a file of the unit. False, with errno set, if HFI_SYSFS_PATH names no unit. */
bool unit_path(char path[PATH_MAX], int unit, const char *name);
bool unit_exists(int unit);

/* The caller closes the table, which frees the slot that was taken through it. */
int unit_open_table(int unit);

/* Takes a slot as the driver would. Returns 0 or an errno value. */
int unit_assign(int unit, int table, const struct group *group, struct slot *slot);

/* Brings the unit's nfreectxts file up to date. */
void unit_count_free(int unit);

/* Opens memory common to the sharers of a context, empty for each new group. */
int unit_open_shared(int unit, int context, int region);
