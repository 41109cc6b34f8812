/* TID: a receiver registers its buffer with the chip, in pieces, and sends the sender a word for
 * each piece. Packets that name a piece are written straight into it. */
#pragma once

#include "device.h"

/* Finds the piece's length, and points a header's target into it. */
size_t tid_bytes(uint32_t word);
uint32_t tid_aim(uint32_t target, uint32_t word, size_t offset);

/* Lets the switch write into this process. Returns 0 or an errno value. */
int tid_attach(struct device *device);

/* The two ioctls. Both return 0 or an errno value. */
int tid_register(const struct device *device, struct hfi1_tid_info *request);
int tid_free(const struct device *device, const struct hfi1_tid_info *request);
