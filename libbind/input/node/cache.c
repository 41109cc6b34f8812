#include "input/node/cache.h"

#include "base/clock.h"
#include "input/node/cache-format.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_DRAFT "node.new"

enum {
    /* O_NONBLOCK, because a FIFO could stand in a file's place. */
    OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
    LONGEST_PAUSE_MS = 32,
};

/* Opens a file that only root or this user can have written. `closed` are the permissions that it
 * must not give. */
static int open_trusted(int directory, const char *name, int flags, mode_t closed,
                        struct stat *status)
{
    int fd = openat(directory, name, flags | OPEN_FLAGS, S_IRUSR | S_IWUSR);

    if (fd < 0)
        return -1;
    if (fstat(fd, status) == 0 && (status->st_uid == 0 || status->st_uid == geteuid()) &&
        !(status->st_mode & closed))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

static int open_directory(const char *path, size_t length, bool create)
{
    mode_t mode = geteuid() == 0 ? 0755 : 0700;
    char *name = strndup(path, length);
    struct stat status;

    if (!name)
        return -1;
    /* With "/" or "/." after it, a symbolic link is followed in spite of O_NOFOLLOW. */
    for (size_t end = strlen(name); end > 1; name[--end] = '\0')
        if (name[end - 1] != '/' && strcmp(name + end - 2, "/.") != 0)
            break;

    int fd = open_trusted(AT_FDCWD, name, O_DIRECTORY, S_IWGRP | S_IWOTH, &status);
    if (create && fd < 0 && errno == ENOENT) {
        bool made = mkdir(name, mode) == 0;

        fd = open_trusted(AT_FDCWD, name, O_DIRECTORY, S_IWGRP | S_IWOTH, &status);
        /* The umask may have closed root's to the users. */
        if (fd >= 0 && made)
            fchmod(fd, mode);
    }
    free(name);
    return fd;
}

static struct libbind_node *read_node(int directory, uint64_t stamp)
{
    struct stat status;
    int fd = open_trusted(directory, CACHE_FILE, O_RDONLY, S_IWGRP | S_IWOTH, &status);
    struct libbind_node *node = NULL;

    if (fd < 0)
        return NULL;

    size_t size = (size_t)status.st_size;
    bool plausible = S_ISREG(status.st_mode) && size > 0 && status.st_size <= MAX_CACHE_BYTES;
    void *bytes = plausible ? malloc(size) : NULL;

    if (bytes && read(fd, bytes, size) == status.st_size)
        node = cache_decode(bytes, size, stamp);
    free(bytes);
    close(fd);
    return node;
}

/* flock() has no timeout. The lock taken is a shared one, so that the waiters all leave at once. */
static void wait_for_holder(int lock, int patience)
{
    int64_t deadline = milliseconds_now() + patience;

    for (int pause = 1; flock(lock, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
                        milliseconds_now() < deadline;
         pause = pause < LONGEST_PAUSE_MS ? 2 * pause : pause)
        poll(NULL, 0, pause);
}

static void release(struct cache *cache)
{
    if (cache->lock < 0)
        return;
    /* Closing alone would leave it held by a child that another thread has forked. */
    flock(cache->lock, LOCK_UN);
    close(cache->lock);
    cache->lock = -1;
}

/* Leaves the cache on the directory that has the node, or else on the last. */
static struct libbind_node *search(struct cache *cache, const char *paths)
{
    for (;;) {
        size_t length = strcspn(paths, ":");
        bool last = !paths[length];

        cache->directory = open_directory(paths, length, last);

        struct libbind_node *node =
            cache->directory < 0 ? NULL : read_node(cache->directory, cache->stamp);
        if (node || last)
            return node;
        cache_close(cache);
        paths += length + 1;
    }
}

struct libbind_node *cache_open(struct cache *cache, const char *paths, uint64_t stamp,
                                int patience)
{
    struct stat status;

    *cache = (struct cache){.lock = -1, .stamp = stamp};

    struct libbind_node *node = search(cache, paths);
    if (node || cache->directory < 0)
        return node;
    /* Whoever can open a file can lock it, so nobody else may even read this one. */
    cache->lock =
        open_trusted(cache->directory, CACHE_LOCK, O_RDWR | O_CREAT, S_IRWXG | S_IRWXO, &status);
    if (cache->lock < 0)
        return NULL;
    if (flock(cache->lock, LOCK_EX | LOCK_NB) < 0) {
        wait_for_holder(cache->lock, patience);
        release(cache);
    }
    return read_node(cache->directory, stamp);
}

static bool write_draft(int directory, const void *bytes, size_t size)
{
    struct rlimit limit;

    /* A write past this limit is fatal. */
    if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < size)
        return false;
    unlinkat(directory, CACHE_DRAFT, 0);

    int fd = openat(directory, CACHE_DRAFT, O_WRONLY | O_CREAT | O_EXCL | OPEN_FLAGS, 0600);
    if (fd < 0)
        return false;

    bool written =
        write(fd, bytes, size) == (ssize_t)size && (geteuid() != 0 || fchmod(fd, 0644) == 0);
    return close(fd) == 0 && written;
}

/* There is no fsync(): a crash changes the stamp, and the checksum shows a torn file. */
void cache_store(const struct cache *cache, const struct libbind_node *node)
{
    size_t size;
    void *bytes = cache->lock < 0 ? NULL : cache_encode(node, cache->stamp, &size);

    if (bytes && !(write_draft(cache->directory, bytes, size) &&
                   renameat(cache->directory, CACHE_DRAFT, cache->directory, CACHE_FILE) == 0))
        unlinkat(cache->directory, CACHE_DRAFT, 0);
    free(bytes);
}

void cache_close(struct cache *cache)
{
    release(cache);
    if (cache->directory >= 0)
        close(cache->directory);
}
