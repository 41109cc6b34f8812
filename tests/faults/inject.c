#include "inject.h"

#include <stdatomic.h>

/* The thread that intercepts system calls uses these only while the other waits for its answer. */
static struct fault chosen;
static unsigned long calls_to_spare;
static unsigned long calls;
static atomic_bool counting;

void inject_start(struct fault fault, unsigned long spared)
{
    chosen = fault;
    calls_to_spare = spared;
    calls = 0;
    counting = true;
}

bool inject_stop(void)
{
    counting = false;
    return calls > calls_to_spare;
}

bool inject_fails(enum resource resource)
{
    if (!counting || resource != chosen.resource)
        return false;

    unsigned long earlier = calls++;
    return chosen.lasting ? earlier >= calls_to_spare : earlier == calls_to_spare;
}

int inject_cause(void)
{
    return chosen.cause;
}
