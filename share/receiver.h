/* libpsm2's receive thread, which must not be ended in the middle of a packet. */
#pragma once

#include <poll.h>

/* Takes note of an ioctl() that has succeeded, in a process whose libpsm2 shares a context. */
void receiver_follow(unsigned request, const void *argument);

/* poll(), for any thread. */
int receiver_poll(struct pollfd *fds, nfds_t count, int timeout);

/* For a process that is about to exit: waits until the thread will do nothing more. */
void receiver_stop(void);
