/* Grows the tables of adapters and units, which discovery, sysfs and the caller all add to. */
#pragma once

#include "input/node/node.h"

#define UNIT_PREFIX "hfi1_"

/* Appends a copy of `adapter`, and says whether it is eligible. */
int adapter_add(struct libbind_node *node, const struct adapter *adapter,
                struct libbind_error **error);

bool adapter_is_eligible(const struct libbind_node *node, const struct adapter *adapter);

/* Reads no more than ADAPTER_NAME_SIZE bytes. */
bool adapter_name_is_valid(const char *name);

/* Makes a unit of every Omni-Path adapter. */
int units_from_adapters(struct libbind_node *node, struct libbind_error **error);

/* Appends the next unit. If the topology has no adapter for it, one is added: down, and beside
 * `cores`. */
int unit_add(struct libbind_node *node, struct span cores, struct libbind_error **error);
