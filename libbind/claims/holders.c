#include "claims/holders.h"

#include "base/span.h"
#include "base/strings.h"
#include "input/caller/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 600, /* for the next task of a launch to join */
    START_FIELD = 22,       /* of /proc/PID/stat, counted from 1 */
    NAME_FIELD = 2,
};

/* Gives the start of a process that is RUNNING. */
static enum state process_state(int64_t pid, uint64_t *start)
{
    char text[1024];

    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (fd >= 0)
        close(fd);
    if (length < 0)
        return errno == ENOENT || errno == ESRCH ? ENDED : UNKNOWN;
    text[length] = '\0';

    /* The name, which may hold any character, is in brackets. Z is the state of a zombie. */
    const char *field = strrchr(text, ')');
    if (!field || after_start(field, ") Z"))
        return ENDED;
    for (unsigned i = NAME_FIELD; field && i < START_FIELD; i++)
        field = strchr(field + 1, ' ');
    *start = field ? strtoull(field, NULL, 10) : 0;
    return RUNNING;
}

int holder_identify(struct holder *holder, const void *handle)
{
    *holder = (struct holder){.pid = getpid(), .handle = (uintptr_t)handle};
    return process_state(holder->pid, &holder->start) == RUNNING ? 0 : -1;
}

static off_t row_of(unsigned task)
{
    return (off_t)task * (off_t)sizeof(struct holder);
}

static bool read_row(int fd, unsigned task, struct holder *holder)
{
    return pread(fd, holder, sizeof *holder, row_of(task)) == sizeof *holder;
}

bool holders_have(int fd, unsigned task)
{
    struct holder holder;

    return read_row(fd, task, &holder) && holder.pid != 0;
}

int holders_enter(int fd, unsigned task, const struct holder *holder)
{
    /* A short write sets no errno. */
    errno = ENOSPC;
    return pwrite(fd, holder, sizeof *holder, row_of(task)) == sizeof *holder ? 0 : -1;
}

void holders_leave(int fd, unsigned task, const struct holder *holder)
{
    struct holder present;

    if (read_row(fd, task, &present) && memcmp(&present, holder, sizeof present) == 0)
        holders_enter(fd, task, &(struct holder){.pid = -1});
}

bool holders_enclose_caller(int fd)
{
    struct holder holder;

    for (pid_t pid = getpid(); pid; pid = process_parent(pid)) {
        for (unsigned task = 0; task < MAX_TASKS && read_row(fd, task, &holder); task++) {
            if (holder.pid == pid)
                return true;
        }
    }
    return false;
}

/* By writing past the last row, which unlike ftruncate() cannot cut off one that is in use. */
int holders_expect(int fd, unsigned tasks)
{
    return pwrite(fd, "", 1, row_of(tasks)) == 1 ? 0 : -1;
}

enum state holders_state(int fd)
{
    struct holder holder;
    struct stat status;
    bool all_joined = true;
    unsigned task = 0;

    for (; task < MAX_TASKS && read_row(fd, task, &holder); task++) {
        uint64_t start = 0;
        enum state state = holder.pid > 0 ? process_state(holder.pid, &start) : ENDED;

        if (state == UNKNOWN || (state == RUNNING && start == holder.start))
            return state;
        all_joined = all_joined && holder.pid != 0;
    }
    if (fstat(fd, &status) < 0)
        return UNKNOWN;
    return (task > 0 && all_joined) || time(NULL) - status.st_mtime > PATIENCE_SECONDS ? ENDED
                                                                                       : STARTING;
}
