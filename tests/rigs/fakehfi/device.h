/* An open /dev/hfi1_N: the driver's side of its ioctls and mappings. */
#pragma once

#include "unit.h"
#include "wire.h"

#include <sys/types.h>

struct device {
    char *unit; /* its sysfs directory; NULL while the descriptor is not a device */
    int unit_number;
    int table;
    struct slot slot;
    struct hfi1_sdma_comp_entry *completions;
    /* Only on a wire: */
    struct context_memory *memory;
    struct wire_directory *directory;
    int signature;
};

/* Both return as the system call would, setting errno. */
int device_ioctl(struct device *device, unsigned request, void *argument);
void *device_map(struct device *device, size_t length, off_t token);

void device_leave_wire(struct device *device);
