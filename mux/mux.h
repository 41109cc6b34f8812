/* libbind-mux.so: any number of libfabric RMA endpoints over one real psm2 endpoint a unit.
 *
 *   startup, interpose, resolve loading, the exported symbols, and finding the real ones
 *   fabric, domain, endpoint,   the objects that the application holds
 *   av, cq, mr, rma, refuse
 *   unit, peer, transfer        the real endpoint, whom it talks to, and what it carries
 *   connection, segment         how peers on other nodes, and on this one, are reached
 *   psm                         what the provider leaves undone in libpsm2
 *
 * A unit's lock covers its real objects, its peers and transfers, and every object of the
 * application that runs over it. */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define UNUSED __attribute__((unused))
#define EXPORT __attribute__((visibility("default")))
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline int64_t to_nanoseconds(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t monotonic_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return to_nanoseconds(now);
}

static inline struct timespec to_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}
