/* An open /dev/hfi1_N: the driver's side of its ioctls and mappings. */
#pragma once

#include "unit.h"

#include <sys/types.h>

struct device {
    char *unit; /* its sysfs directory; NULL while the descriptor is not a device */
    int unit_number;
    int table;
    struct slot slot;
};

/* Both return as the system call would, setting errno. */
int device_ioctl(struct device *device, unsigned request, void *argument);
void *device_map(const struct device *device, size_t length, off_t token);
