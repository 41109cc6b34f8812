/* A slot belongs to whoever holds an open-file-description lock on its byte of the unit's table, so
 * a process that dies frees it. The table's contents are each context's group. */
#include "unit.h"

#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <rdma/hfi/hfi1_user.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The byte whose lock guards the whole table. */
enum {
    GUARD_BYTE = 0
};

bool unit_directory(char unit[PATH_MAX], int number)
{
    const char *first = getenv("HFI_SYSFS_PATH");
    const char *suffix = first ? strrchr(first, '_') : NULL;

    if (!suffix ||
        snprintf(unit, PATH_MAX, "%.*s_%d", (int)(suffix - first), first, number) >= PATH_MAX) {
        errno = ENOENT;
        return false;
    }
    return true;
}

bool unit_path(char path[PATH_MAX], const char *unit, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", unit, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return true;
}

int unit_open_file(const char *unit, const char *name, int flags)
{
    char path[PATH_MAX];

    if (!unit_path(path, unit, name))
        return -1;
    /* open() would come back into this library. */
    return openat(AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

static int read_number(const char *unit, const char *name, int fallback)
{
    char text[32] = "";
    int fd = unit_open_file(unit, name, O_RDONLY);

    if (fd < 0)
        return fallback;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    return length > 0 ? (int)strtol(text, NULL, 0) : fallback;
}

int unit_contexts(const char *unit)
{
    return read_number(unit, "ports/2/num_ctxts", read_number(unit, "nctxts", -1));
}

int unit_lid(const char *unit)
{
    int lid = read_number(unit, "ports/1/lid", 0);

    return lid ? lid : read_number(unit, "ports/2/lid", 0);
}

int unit_open_table(const char *unit)
{
    return unit_open_file(unit, ".table", O_RDWR | O_CREAT);
}

int unit_open_shared(const char *unit, int context, int region)
{
    char name[64];

    snprintf(name, sizeof name, ".shared.%d.%d", context, region);
    return unit_open_file(unit, name, O_RDWR | O_CREAT);
}

static void discard_shared(const char *unit, int context)
{
    char name[64];
    char pattern[PATH_MAX];
    glob_t found;

    snprintf(name, sizeof name, ".shared.%d.*", context);
    if (!unit_path(pattern, unit, name) || glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

static bool lock_byte(int table, int command, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    int result;

    do
        result = fcntl(table, command, &lock);
    while (result < 0 && errno == EINTR);
    return result == 0;
}

static off_t slot_byte(int context, int subcontext)
{
    return (off_t)(context + 1) * HFI1_MAX_SHARED_CTXTS + subcontext;
}

bool unit_is_busy(int table, int context)
{
    struct flock lock = {
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = slot_byte(context, 0),
        .l_len = HFI1_MAX_SHARED_CTXTS,
    };

    return fcntl(table, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static off_t group_offset(int context)
{
    return context * (off_t)sizeof(struct group);
}

static int find_group(int table, int contexts, const struct group *group)
{
    for (int context = 0; context < contexts; context++) {
        struct group holder;

        if (unit_is_busy(table, context) &&
            pread(table, &holder, sizeof holder, group_offset(context)) == sizeof holder &&
            memcmp(&holder, group, sizeof holder) == 0)
            return context;
    }
    return -1;
}

static int join_context(int table, int context, int size, struct slot *slot)
{
    for (int subcontext = 0; subcontext < size; subcontext++) {
        if (lock_byte(table, F_OFD_SETLK, F_WRLCK, slot_byte(context, subcontext))) {
            *slot = (struct slot){context, subcontext};
            return 0;
        }
    }
    return EBUSY;
}

static int take_slot(const char *unit, int table, const struct group *group, struct slot *slot)
{
    int contexts = unit_contexts(unit);
    int context = group->size > 0 ? find_group(table, contexts, group) : -1;

    /* As in the driver, a matching group decides even when it is full. */
    if (context >= 0)
        return join_context(table, context, (int)group->size, slot);

    for (context = 0; context < contexts; context++) {
        if (unit_is_busy(table, context))
            continue;
        if (pwrite(table, group, sizeof *group, group_offset(context)) != sizeof *group)
            return EIO;
        discard_shared(unit, context);
        int error = join_context(table, context, 1, slot);
        return error ? error : wire_open_context(unit, context);
    }
    return EBUSY;
}

int unit_assign(const char *unit, int table, const struct group *group, struct slot *slot)
{
    if (group->size > HFI1_MAX_SHARED_CTXTS)
        return EINVAL;
    if (!lock_byte(table, F_OFD_SETLKW, F_WRLCK, GUARD_BYTE))
        return errno;
    int error = take_slot(unit, table, group, slot);
    lock_byte(table, F_OFD_SETLK, F_UNLCK, GUARD_BYTE);
    unit_count_free(unit, true);
    return error;
}

/* By renaming, since a reader takes no lock and must never find the file empty. */
static void write_count(const char *unit, const char *name, int count)
{
    char draft[PATH_MAX];
    char path[PATH_MAX];

    if (!unit_path(draft, unit, ".count") || !unit_path(path, unit, name))
        return;
    int fd = unit_open_file(unit, ".count", O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return;
    if (dprintf(fd, "%d\n", count) > 0)
        rename(draft, path);
    close(fd);
}

bool unit_count_free(const char *unit, bool wait)
{
    /* A table of its own, as locks do not show through the description that holds them. */
    int table = unit_open_table(unit);

    if (table < 0)
        return false;
    bool is_locked = lock_byte(table, wait ? F_OFD_SETLKW : F_OFD_SETLK, F_WRLCK, GUARD_BYTE);
    if (is_locked) {
        int count = 0;

        for (int context = unit_contexts(unit) - 1; context >= 0; context--)
            count += !unit_is_busy(table, context);
        /* On a unit with two ports, the contexts of the one without a link stay free. */
        int unused = read_number(unit, "ports/1/num_ctxts", 0);
        if (unused > 0)
            write_count(unit, "ports/2/num_freectxts", count);
        write_count(unit, "nfreectxts", count + unused);
        lock_byte(table, F_OFD_SETLK, F_UNLCK, GUARD_BYTE);
    }
    close(table);
    return is_locked;
}

/* A lock that belongs to a process tells others its id. Closing any descriptor of its file drops
 * it, so each slot has a file, among those of its context's regions. */
static int open_signature(const char *unit, struct slot slot)
{
    return unit_open_shared(unit, slot.context, -1 - slot.subcontext);
}

int unit_sign_slot(const char *unit, struct slot slot)
{
    int fd = open_signature(unit, slot);

    if (fd >= 0)
        lock_byte(fd, F_SETLKW, F_WRLCK, 0);
    return fd;
}

pid_t unit_find_signer(const char *unit, struct slot slot)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open_signature(unit, slot);

    fcntl(fd, F_GETLK, &lock);
    close(fd);
    return lock.l_pid;
}
