/* Makes one allocation, or one system call, of the calling thread fail. Those that libc makes on
 * the library's behalf count too. */
#pragma once

#include <stdbool.h>

enum resource {
    ALLOCATION,
    SYSTEM_CALL,
};

struct fault {
    enum resource resource;
    int cause;    /* the errno of a system call */
    bool lasting; /* every later one fails too */
};

/* Starts counting. The call that follows `spared` others fails. */
void inject_start(struct fault fault, unsigned long spared);

/* Stops counting, and returns whether a call has failed. */
bool inject_stop(void);

/* Counts a call, and says whether it is to fail. */
bool inject_fails(enum resource resource);

/* Returns the errno for a system call that fails. */
int inject_cause(void);

/* allocations.c: returns the number of blocks that are allocated now. */
long blocks_in_use(void);

/* system-calls.c: puts the calling thread's system calls under inject_fails(), for good. Returns
 * false if the kernel cannot. */
bool intercept_system_calls(void);

/* system-calls.c: returns the number of the system call that failed last. */
int failed_system_call(void);
