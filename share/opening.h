/* A shared context, from the driver's assigning it until the library has set it up. */
#pragma once

#include <sys/types.h>

struct file_mapping {
    void *address;
    size_t length;
    int protection;
    int flags;
    int fd;
    off64_t offset;
};

/* Takes note of an ioctl() that has succeeded. */
void opening_follow(int fd, unsigned request, const void *argument);

/* Takes note of an mmap() that has succeeded, and may put blank memory in its place. */
void opening_map(const struct file_mapping *mapping);

/* The library unmaps this address. */
void opening_unmap(const void *address);

/* The library is about to take a lock here. If that is in a blank page, it has set the page up. */
void opening_use(const volatile void *address);

/* Around a call within which the library sets up whatever it opens. */
void opening_begin_call(void);
void opening_end_call(void);
