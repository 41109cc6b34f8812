/* The ways to name a GPU other than by number: a PCI address, with /N for one partition, or a UUID.
 */
#pragma once

#include "input/node/node.h"

/* Copies the next entry of a list without the blanks round it, and moves `at` past its comma.
 * Returns false for one that is empty or too long. */
bool gpu_name_read(const char **at, char name[GPU_NAME_SIZE]);

/* Counts a list's entries, up to the first that cannot be read. */
unsigned gpu_list_length(const char *list);

bool gpu_list_has_uuids(const char *list);

/* "MIG-..." names a slice of an NVIDIA card, and "GPU-..." a card. */
bool gpu_name_is_slice(const char *name);
bool gpu_name_is_uuid(const char *name);

/* Rewrites an address such as "00000000:C1:00.0" or "c1:00.0" in the kernel's form. Returns false
 * if the name is no address. */
bool gpu_name_tidy_address(char name[GPU_NAME_SIZE]);

/* Returns the first GPU from `from` on that has an address, or NONE. */
unsigned gpu_at_address(const struct libbind_node *node, const char *address, unsigned from);

/* Returns the one GPU whose UUID starts with `start`, or NONE. */
unsigned gpu_with_uuid(const struct libbind_node *node, const char *start);
