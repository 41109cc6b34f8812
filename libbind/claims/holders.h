/* The processes that hold a joined launch's claim: a file with a fixed row for each task.
 *
 * A lock would not do. One kind passes to every daemon that a task starts, the other ends when the
 * task so much as reads the ledger, and both end in a program that closes its descriptors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of a step, as its entry shows it. */
enum state {
    STARTING,
    RUNNING,
    ENDED,
    UNKNOWN, /* errno says why */
};

/* All 0 for a task that has yet to join. */
struct holder {
    int64_t pid;     /* -1 once it has left */
    uint64_t start;  /* the process's, which tells it from a later one with that pid */
    uint64_t handle; /* tells apart two handles of one process */
};

/* Those that return an int return -1, and set errno, when they fail. */

int holder_identify(struct holder *holder, const void *handle);
bool holders_have(int fd, unsigned task);
int holders_enter(int fd, unsigned task, const struct holder *holder);
void holders_leave(int fd, unsigned task, const struct holder *holder);

/* Whether the caller, or a process that it descends from, is a holder. */
bool holders_enclose_caller(int fd);

/* Says how many tasks will join. */
int holders_expect(int fd, unsigned tasks);

/* A launch whose first tasks have ended is STARTING again while others may still join. */
enum state holders_state(int fd);
