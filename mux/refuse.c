#include "refuse.h"

#include <stdarg.h>
#include <stdio.h>

#define ADVICE "cannot share an endpoint. Run this program without streams=."

/* More than the longest of the tables has in any release. */
enum {
    SLOTS = 32
};

void say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    flockfile(stderr);
    fputs("libbind-mux: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

int refuse(const char *feature)
{
    say("%s " ADVICE, feature);
    return -FI_ENOSYS;
}

ssize_t refuse_call(void)
{
    SAY_ONCE("counters, poll sets, scalable endpoints and shared contexts " ADVICE);
    return -FI_ENOSYS;
}

ssize_t absent_call(void)
{
    SAY_ONCE("a stream was asked for a libfabric call that psm2 does not have for RMA.");
    return -FI_ENOSYS;
}

static ssize_t refuse_message(void)
{
    SAY_ONCE("messages, atomics and collectives " ADVICE);
    return -FI_ENOSYS;
}

static struct {
    size_t size;
    ssize_t (*slots[SLOTS])(void);
} messages = {sizeof(messages), {[0 ... SLOTS - 1] = refuse_message}};

void *const refused_messages = &messages;
