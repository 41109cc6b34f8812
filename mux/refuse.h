/* Messages, and the calls that a stream cannot make. */
#pragma once

#include "mux.h"

/* Writes one line to stderr. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For what an application may provoke in a loop. */
#define SAY_ONCE(...)                                                                              \
    do {                                                                                           \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                \
        if (!atomic_flag_test_and_set(&said))                                                      \
            say(__VA_ARGS__);                                                                      \
    } while (0)

/* Says that a feature cannot be multiplexed, and returns -FI_ENOSYS. */
int refuse(const char *feature);

/* Fill slots of libfabric's tables, whatever their arguments: libpsm2 exists only on x86-64, where
 * a function may ignore them. REFUSED is for what psm2 could do, ABSENT for what it cannot. */
ssize_t refuse_call(void);
ssize_t absent_call(void);
#define REFUSED ((void *)refuse_call)
#define ABSENT ((void *)absent_call)

/* A table for any of fi_msg(3), fi_tagged(3), fi_atomic(3) and fi_collective(3). */
extern void *const refused_messages;
