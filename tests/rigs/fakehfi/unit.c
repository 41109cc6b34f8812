/* A slot belongs to whoever holds an open-file-description lock on its byte of the unit's table, so
 * a process that dies frees it. The table's contents are each context's group. */
#include "unit.h"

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

bool unit_path(char path[PATH_MAX], int unit, const char *name)
{
    const char *first = getenv("HFI_SYSFS_PATH");
    const char *number = first ? strrchr(first, '_') : NULL;

    if (!number || snprintf(path, PATH_MAX, "%.*s_%d/%s", (int)(number - first), first, unit,
                            name) >= PATH_MAX) {
        errno = ENOENT;
        return false;
    }
    return true;
}

static int open_file(int unit, const char *name, int flags)
{
    char path[PATH_MAX];

    if (!unit_path(path, unit, name))
        return -1;
    /* open() would come back into this library. */
    return openat(AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

/* Returns -1 for a unit that does not exist. */
static int count_contexts(int unit)
{
    char text[32] = "";
    int fd = open_file(unit, "nctxts", O_RDONLY);

    if (fd < 0)
        return -1;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    return length > 0 ? (int)strtol(text, NULL, 10) : -1;
}

bool unit_exists(int unit)
{
    return count_contexts(unit) >= 0;
}

int unit_open_table(int unit)
{
    return open_file(unit, ".table", O_RDWR | O_CREAT);
}

int unit_open_shared(int unit, int context, int region)
{
    char name[64];

    snprintf(name, sizeof name, ".shared.%d.%d", context, region);
    return open_file(unit, name, O_RDWR | O_CREAT);
}

static void discard_shared(int unit, int context)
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

static bool is_busy(int table, int context)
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

        if (is_busy(table, context) &&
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

static int take_slot(int unit, int table, const struct group *group, struct slot *slot)
{
    int contexts = count_contexts(unit);
    int context = group->size > 0 ? find_group(table, contexts, group) : -1;

    /* As in the driver, a matching group decides even when it is full. */
    if (context >= 0)
        return join_context(table, context, (int)group->size, slot);

    for (context = 0; context < contexts; context++) {
        if (is_busy(table, context))
            continue;
        if (pwrite(table, group, sizeof *group, group_offset(context)) != sizeof *group)
            return EIO;
        discard_shared(unit, context);
        return join_context(table, context, 1, slot);
    }
    return EBUSY;
}

int unit_assign(int unit, int table, const struct group *group, struct slot *slot)
{
    if (group->size > HFI1_MAX_SHARED_CTXTS)
        return EINVAL;
    if (!lock_byte(table, F_OFD_SETLKW, F_WRLCK, GUARD_BYTE))
        return errno;
    int error = take_slot(unit, table, group, slot);
    lock_byte(table, F_OFD_SETLK, F_UNLCK, GUARD_BYTE);
    unit_count_free(unit);
    return error;
}

/* By renaming, since a reader takes no lock and must never find the file empty. */
static void write_free_count(int unit, int count)
{
    char draft[PATH_MAX];
    char path[PATH_MAX];

    if (!unit_path(draft, unit, ".nfreectxts") || !unit_path(path, unit, "nfreectxts"))
        return;
    int fd = open_file(unit, ".nfreectxts", O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return;
    if (dprintf(fd, "%d\n", count) > 0)
        rename(draft, path);
    close(fd);
}

void unit_count_free(int unit)
{
    /* A table of its own, as locks do not show through the description that holds them. */
    int table = unit_open_table(unit);

    if (table < 0)
        return;
    if (lock_byte(table, F_OFD_SETLKW, F_WRLCK, GUARD_BYTE)) {
        int count = 0;

        for (int context = count_contexts(unit) - 1; context >= 0; context--)
            count += !is_busy(table, context);
        write_free_count(unit, count);
        lock_byte(table, F_OFD_SETLK, F_UNLCK, GUARD_BYTE);
    }
    close(table);
}
