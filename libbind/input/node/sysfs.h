/* Reads the kernel's one-value files. */
#pragma once

#include <libbind.h>

#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"

enum {
    SYSFS_VALUE_SIZE = 4096 + 1, /* a page and a NUL; the values read here are far shorter */
};

/* A file that is missing, or whose device does not answer, is a fact about the machine. A lack of
 * memory or descriptors is not: it is remembered and reported once, by sysfs_check(). */
struct sysfs {
    const char *root; /* put before every path, such as "" or HWLOC_FSROOT */
    int fault;        /* an errno value */
    char value[SYSFS_VALUE_SIZE];
};

/* Returns a file's text, valid until the next read; or NULL, with errno set. */
const char *sysfs_text(struct sysfs *sysfs, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns the number that a file starts with, or NONE. */
#define sysfs_number(sysfs, ...) sysfs_parse_number(sysfs_text(sysfs, __VA_ARGS__))

/* Calls `visit` with each name in a directory, if there is one. */
void sysfs_list(struct sysfs *sysfs, void (*visit)(const char *name, void *data), void *data,
                const char *format, ...) __attribute__((format(printf, 4, 5)));

int sysfs_check(const struct sysfs *sysfs, struct libbind_error **error);

/* Returns the whole number at the start of "48\n", "0x2f", "2.5 Gb/sec" or "5: LinkUp". Returns
 * NONE for NULL and for anything else, such as the "-1" of an unknown NUMA node. */
unsigned sysfs_parse_number(const char *text);

/* Returns the number on the line "NAME NUMBER" of a table, or NONE. */
unsigned sysfs_parse_property(const char *table, const char *name);

/* Returns N from a name that is `prefix` and then the decimal N, or NONE. */
unsigned sysfs_parse_name(const char *name, const char *prefix);
