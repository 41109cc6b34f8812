/* mux-writer nap|spin|auto
 *
 * Offers a region on a direct endpoint, writes its struct contact to stdout, and serves until stdin
 * ends. It polls between naps, or polls all the time, or leaves it to the provider as SST 2.10
 * does. Each byte on stdin is a command, which is echoed when done:
 *
 *   s   stall until the next byte
 *   p   take in the requests that are waiting, begin to answer them, and stall
 *   d   wait for a write with data, and echo that data's low byte instead
 *
 * SIGTERM kills it as SIGKILL would, but never inside libfabric: a process that dies there can hold
 * a slot of its peer's shared-memory queue for ever. */
#include "contact.h"
#include "stream.h"

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned char region[REGION_SIZE];

static void tell(const void *bytes, size_t size)
{
    if (write(STDOUT_FILENO, bytes, size) != (ssize_t)size)
        err(EXIT_FAILURE, "stdout");
}

static void offer_region(const struct stream *stream)
{
    struct contact contact = {.address = (uintptr_t)region, .seed = getpid()};
    size_t size = NAME_SIZE;
    struct fid_mr *mr;

    for (size_t i = 0; i < REGION_SIZE; i++)
        region[i] = pattern_byte(contact.seed, i);
    stream_check("fi_mr_reg", fi_mr_reg(stream->domain, region, REGION_SIZE,
                                        FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 0, 0, &mr, NULL));
    stream_check("fi_getname", fi_getname(&stream->endpoint->fid, contact.name, &size));
    contact.key = fi_mr_key(mr);
    tell(&contact, sizeof(contact));
}

static void serve(struct fid_cq *queue, const struct timespec *nap)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct fi_cq_data_entry entry = {0};
    char command = 0;
    sigset_t none;

    sigemptyset(&none);
    for (;;) {
        int polls = nap && nap->tv_nsec == 0 ? 10000 : 2;

        while (command != 's' && polls-- > 0)
            fi_cq_read(queue, &entry, 1);
        if (command == 'p') {
            tell(&command, 1);
            command = 's';
        }
        if (command == 'd' && (entry.flags & FI_REMOTE_CQ_DATA)) {
            tell(&entry.data, 1);
            entry.flags = 0;
            command = 0;
        }
        if (ppoll(&input, 1, command == 's' ? NULL : nap, &none) <= 0)
            continue;
        if (read(STDIN_FILENO, &command, 1) != 1)
            return;
        if (command != 'd' && command != 'p')
            tell(&command, 1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: mux-writer nap|spin|auto");
    bool automatic = strcmp(argv[1], "auto") == 0;
    struct timespec nap = {.tv_nsec = strcmp(argv[1], "nap") == 0 ? 300000 : 0};
    struct fi_info *hints = stream_hints();
    sigset_t term;

    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    signal(SIGTERM, SIG_DFL);
    if (!automatic) {
        hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
        /* libpsm2's own thread would answer during a stall. */
        setenv("PSM2_RCVTHREAD", "0", 1);
    }
    struct fi_info *info = stream_find(SST_API, hints);
    struct stream stream = stream_open(info);

    offer_region(&stream);
    serve(stream.completions, automatic ? NULL : &nap);
    /* libpsm2 removes its segment at exit, without the seconds that closing takes. */
    return EXIT_SUCCESS;
}
