#pragma once

#include "device.h"

#include <sys/uio.h>

/* What writev() does on a device. Returns the number of requests sent, or -1 with errno set. */
ssize_t sdma_send(const struct device *device, const struct iovec *vectors, int count);
