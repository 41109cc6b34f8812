/* libpsm2 runs a thread that sleeps in poll() and now and then serves the context. If the process
 * exits with an endpoint open, the kernel ends that thread wherever it is. It may then hold the
 * context's lock, or have sent half a packet, and either stops every other sharer for good.
 *
 * So an exit waits until the thread is back in poll(), and the thread then stays there. It polls
 * two descriptors: the context's, and a pipe by which libpsm2 tells it to end. */
#include "receiver.h"

#include "next.h"

#include <rdma/hfi/hfi1_user.h>
#include <rdma/rdma_user_ioctl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CONTEXT,
    PIPE,
    DESCRIPTORS,

    /* The thread works for microseconds, but may have to wait for a crowded CPU. */
    PAUSE_MICROSECONDS = 1000,
    MOST_PAUSES = 5000,
};

/* A signal handler may call _exit() or poll(), and other models can allocate. */
static _Thread_local bool is_receiver __attribute__((tls_model("initial-exec")));
static _Atomic pid_t owner; /* the process that has the thread, which its children lack */
static atomic_bool is_working;
static atomic_bool is_exiting;

/* The thread begins by asking the driver to wake it for urgent packets, and no other does. */
void receiver_follow(unsigned request, const void *argument)
{
    if (request == HFI1_IOCTL_POLL_TYPE && *(const int *)argument == HFI1_POLL_TYPE_URGENT) {
        if (!owner)
            at_quick_exit(receiver_stop);
        is_receiver = true;
        owner = getpid();
    }
}

int receiver_poll(struct pollfd *fds, nfds_t count, int timeout)
{
    if (!owner || !is_receiver || count != DESCRIPTORS)
        return next_poll(fds, count, timeout);

    is_working = false;
    int result = next_poll(fds, count, timeout);
    if (fds[PIPE].revents)
        return result;
    /* In this order, so that an exit either sees the thread at work or is seen by it. */
    is_working = true;
    if (!is_exiting)
        return result;

    /* A destructor may yet close the endpoint, and wait for the thread to end. */
    is_working = false;
    fds[CONTEXT].revents = 0;
    return next_poll(&fds[PIPE], 1, -1);
}

__attribute__((destructor)) void receiver_stop(void)
{
    /* libpsm2 itself may exit from the thread, which cannot wait for itself. */
    if (!owner || owner != getpid() || is_receiver)
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL); /* or usleep() could end the exit */
    is_exiting = true;
    for (unsigned pauses = 0; is_working && pauses < MOST_PAUSES; pauses++)
        usleep(PAUSE_MICROSECONDS);
}
