/* What the kernel tells of other processes. One that is gone or hidden has nothing to tell. */
#pragma once

#include <hwloc.h>
#include <numa.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns the whole of /proc/PID/NAME, with a NUL added, or NULL. The caller frees it. */
char *process_file(pid_t pid, const char *name, size_t *length);

/* Returns the first line of DIRECTORY/NAME, or NULL. The caller frees it. */
char *read_line(const char *directory, const char *name);

/* Returns the numbers that name a directory's entries. The caller frees them. */
int *list_numbers(const char *path, size_t *count);

/* Returns where a field's value starts in the text of a status file, which may be NULL; or "". */
const char *status_field(const char *status, const char *name);

/* Returns the CPUs that the process may run on, or NULL with errno set. The caller frees them. */
hwloc_bitmap_t process_cpus(pid_t pid);

/* Returns a copy of one of libnuma's masks, or NULL. The caller frees it. */
hwloc_bitmap_t bitmap_of(const struct bitmask *mask);
