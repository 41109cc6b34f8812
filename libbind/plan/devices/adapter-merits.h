/* Which of a node's adapters are fit to use, and how near each is. */
#pragma once

#include "base/notes.h"
#include "base/set.h"
#include "input/node/node.h"

#include <stdint.h>

unsigned adapters_active(const struct libbind_node *node);

/* Adds the adapters that tasks may be given to a set, and notes why the others may not. */
void adapters_usable(const struct libbind_node *node, struct notes *notes, struct set *usable);

/* Orders adapters by distance, in the upper 32 bits, and then by how much of the PCI path they
 * share. */
uint64_t adapter_remoteness(const struct libbind_node *node, const struct slot *from,
                            const struct slot *to);
